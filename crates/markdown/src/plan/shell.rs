//! What kind of thing a shell command is, going by its words. Whatever is not known to be a check is none.

mod programs;

use planproof_model::text::is_among;

use self::programs::nature_of_words;

/// In rising order of what a chain of commands becomes by holding one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Nature {
    /// It only serves others, as `cd` does.
    Glue,
    /// It ends by itself, and fails if something is wrong: a test, a build, a linter.
    Check,
    /// It fails if it finds nothing, which may be what is hoped for.
    Search,
    /// A program of the project's, of unknown purpose.
    Program,
    /// Perhaps no command at all.
    Unknown,
    /// It shows something, cannot fail, or has a blank to be filled in.
    Display,
    /// It changes the tree that it runs in: it installs, formats or generates.
    Writes,
    /// It commits, reverts, deploys or changes a database.
    Effect,
    /// It does not end.
    Server,
}

/// One simple command, and the operator after it.
struct Segment<'a> {
    text: &'a str,
    operator: &'a str,
}

impl Segment<'_> {
    fn words(&self) -> Option<Vec<String>> {
        let text = self.text.trim_start_matches(['(', '{', ' ']);
        let is_unmatched = text.matches(')').count() > text.matches('(').count();
        shlex::split(if is_unmatched { text.trim_end_matches(')') } else { text })
    }

    fn nature(&self, depth: usize) -> Nature {
        match self.words() {
            _ if self.operator == "&" => Nature::Server,
            Some(words) => nature_of_words(&words.iter().map(String::as_str).collect::<Vec<_>>(), depth),
            None => Nature::Unknown,
        }
    }
}

fn segments(command: &str) -> Vec<Segment<'_>> {
    let (bytes, mut found) = (command.as_bytes(), Vec::new());
    let (mut start, mut at, mut quote) = (0, 0, None);
    while at < bytes.len() {
        let is_redirection = bytes[at] == b'&' && (bytes[..at].ends_with(b">") || bytes.get(at + 1) == Some(&b'>'));
        match (quote, bytes[at]) {
            (None | Some(b'"'), b'\\') => at += 1,
            (None, open @ (b'"' | b'\'')) => quote = Some(open),
            (Some(open), byte) if byte == open => quote = None,
            (None, b'#') if at == 0 || bytes[at - 1] == b' ' => break,
            (None, byte @ (b'&' | b'|' | b';' | b'\n')) if !is_redirection => {
                let width = 1 + usize::from(bytes.get(at + 1) == Some(&byte));
                found.push(Segment { text: command[start..at].trim(), operator: &command[at..at + width] });
                (start, at) = (at + width, at + width - 1);
            }
            _ => {}
        }
        at += 1;
    }
    found.push(Segment { text: command[start..at.min(bytes.len())].trim(), operator: "" });
    found.retain(|segment| !segment.text.is_empty());
    found
}

pub fn nature_of(command: &str) -> Nature {
    nature_at(command, 0)
}

fn nature_at(command: &str, depth: usize) -> Nature {
    let segments = segments(command);
    let nature = segments.iter().map(|segment| segment.nature(depth)).max().unwrap_or(Nature::Unknown);
    // After `||` or `;`, the last command alone gives the exit code.
    let cannot_fail = matches!(&segments[..], [.., before, last] if before.operator != "&&" && last.nature(depth) == Nature::Glue && !last.text.contains("exit 1"));
    let has_blank =
        pattern!(r"<[A-Za-z][\w ./-]*>|(^| )\.\.\.( |$)|…|path/to/|[^$]\{[a-z_]+\}| \[[a-z-]+\]( |$)|\$\{?[A-Z_]{2,}")
            .is_match(&command.replace("$PWD", ""));
    if cannot_fail || has_blank { nature.max(Nature::Display) } else { nature }
}

/// What may be run of a command that a plan gives among other words, and its nature.
///
/// A closing `| tail` goes, since it would hide the exit code, and so do the installs and commits of an `&&` chain.
pub fn runnable_part(command: &str) -> (String, Nature) {
    let mut segments = segments(command);
    while let [.., before, last] = &segments[..] {
        let is_pager = before.operator == "|" && pattern!(r"^(tail|head|tee|cat|less)\b").is_match(last.text);
        if !is_pager && !pattern!(r#"^echo .*\$\?"?$"#).is_match(last.text) {
            break;
        }
        segments.pop();
    }
    let is_chain = segments.iter().rev().skip(1).all(|segment| segment.operator == "&&");
    let is_dropped = |segment: &Segment<'_>| matches!(segment.nature(0), Nature::Writes | Nature::Effect);
    if is_chain && !command.contains(['(', '{']) {
        let is_install = |segment: &Segment<'_>| {
            is_dropped(segment) && pattern!(r" (install|ci|sync|restore)\b|/activate$").is_match(segment.text)
        };
        segments.retain(|segment| !is_install(segment));
        // A check after any other effect may need it.
        let kept = segments.iter().position(is_dropped).unwrap_or(segments.len());
        if segments[..kept].iter().any(|segment| segment.nature(0) == Nature::Check) {
            segments.truncate(kept);
        }
    }
    let last = segments.len().saturating_sub(1);
    let shown = |(index, segment): (usize, &Segment<'_>)| match segment.operator {
        ";" if index < last => format!("{}; ", segment.text),
        operator if index < last || operator == "&" => format!("{} {operator} ", segment.text),
        _ => segment.text.to_owned(),
    };
    let part = segments.iter().enumerate().map(shown).collect::<String>();
    let nature = nature_of(&part);
    (part, nature)
}

/// The programs that the command starts by name, and that must therefore be installed.
pub fn programs(command: &str) -> Vec<String> {
    const BUILT_IN: &str = "cd echo printf test [ true false exit export set unset . eval exec command type read \
                            if then else elif fi for while until do done case esac ! } : trap wait kill pwd umask ulimit";
    let first = |segment: &Segment<'_>| segment.words()?.into_iter().find(|word| !word.contains('='));
    let is_named = |word: &String| !word.contains(['/', '$', '>', '<', ')']) && !is_among(BUILT_IN, word);
    if command.contains("PATH=") || command.contains("activate") {
        return Vec::new();
    }
    segments(command).iter().filter_map(first).filter(is_named).collect()
}

/// Undoes what a word processor does to quotes. Within straight quotes, curly ones are meant.
pub fn with_straight_quotes(command: &str) -> String {
    let (mut straight, mut curly) = (None, None);
    let mend = |c: char| {
        let plain = match c {
            '“' | '”' | '„' => '"',
            '‘' | '’' => '\'',
            _ => c,
        };
        if straight.is_some() {
            straight = straight.filter(|open| *open != c);
            return c;
        }
        match curly {
            Some(open) if open == plain => curly = None,
            None if plain != c => curly = Some(plain),
            None if "\"'".contains(c) => straight = Some(c),
            _ => {}
        }
        plain
    };
    command.chars().map(mend).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_known_by_what_it_does() {
        for (nature, commands) in [
            (
                Nature::Check,
                "cargo test -p a -- --nocapture;;cd web && npm run test:unit;;pnpm --filter web build;;CI=1 npx -y vitest run;;make;;./gradlew clean :app:test;;uv run --extra dev python -m pytest -k 'a or b';;cargo fmt --check;;bash -n deploy.sh;;sh tests/hello.sh;;sh -c 'cd a && go vet ./...';;! grep -q old a.py;;test -f a;;python -c 'import a';;node --test;;docker compose run app pytest;;git diff --check;;npm run test:migrate;;python manage.py test;;make check && echo OK || (echo FAIL && exit 1)",
            ),
            (Nature::Search, "grep -n x a.py;;rg x;;pytest 2>&1 | grep passed"),
            (Nature::Program, "python a.py;;cargo run -- --help;;npm run thing;;./tool.sh x"),
            (
                Nature::Unknown,
                "the document exists;;test_add;;tests/test_a.py;;Config::new();;mytool --flag;;echo 'open",
            ),
            (
                Nature::Display,
                "cat a.md | head -20;;git diff;;curl localhost:3000;;pytest <file>;;npm test || true;;go test ./... ; echo done;;bash \"$TOOL\" test;;gofmt -l .",
            ),
            (
                Nature::Writes,
                "npm ci;;cargo fmt;;eslint --fix .;;jest -u;;rm -rf a;;npm run lint:fix;;mvn clean install",
            ),
            (
                Nature::Effect,
                "git commit -m 'test it';;git reset --hard;;npm run deploy;;make test deploy;;./scripts/deploy.sh check prod;;kubectl apply -f a;;alembic downgrade -1;;npm run build-and-publish;;sudo make test;;./ops deploy;;./scripts/wipe_test_db.sh;;make test-and-release;;npm run test:db:drop;;tox -e release;;ninja install;;npm version patch",
            ),
            (
                Nature::Server,
                "npm run dev;;npm start;;tsc --watch;;npm run test:watch;;python -m http.server;;python manage.py runserver;;docker compose up;;uvicorn a:app;;./a.sh &;;npm run build && npm run preview;;node server.js;;npx playwright test --ui;;vite;;./gradlew runIde;;npm run start:test;;npm run test:ui;;./gradlew test --continuous;;go run ./cmd/server",
            ),
        ] {
            for command in commands.split(";;") {
                assert_eq!(nature_of(command), nature, "{command}");
            }
        }
    }

    #[test]
    fn only_the_checking_part_of_a_chain_is_kept() {
        for (command, part) in [
            ("cargo test 2>&1 | tail -20", "cargo test 2>&1"),
            ("cd a && npm ci && npm test && git commit -am x", "cd a && npm test"),
            ("pytest   # all of them", "pytest"),
            ("make test; echo $?", "make test"),
        ] {
            assert_eq!(runnable_part(command), (part.to_owned(), Nature::Check));
        }
        assert_eq!(runnable_part("git stash && pytest && git stash pop").1, Nature::Effect);
    }

    #[test]
    fn curly_quotes_are_straightened_unless_they_are_quoted() {
        assert_eq!(with_straight_quotes("python -c “print(‘a’)”"), "python -c \"print('a')\"");
        assert_eq!(with_straight_quotes("grep \"it’s “so”\" ‘a b’"), "grep \"it’s “so”\" 'a b'");
    }

    #[test]
    fn the_programs_of_a_command_are_those_it_names() {
        assert_eq!(programs("cd a && A=1 lint . | sort; ./own.sh || (echo no && exit 1)"), ["lint", "sort"]);
    }
}
