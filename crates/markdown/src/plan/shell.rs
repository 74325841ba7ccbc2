//! Classifies a plan's shell commands by their words. A command counts as a check only if it is known to be one.

mod programs;

use planproof_model::text::is_in_word_list;
use planproof_shell::{Operator, SimpleCommand, split};

use self::programs::nature_of_words;
pub(super) use self::programs::{is_action, is_known_program, is_wrapper};

const NETWORK_CLIENTS: &str = "curl wget http open xdg-open";

/// What a command does. A chain of commands has the greatest value among its parts.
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

/// Classifies a whole command line.
pub fn nature_of(command: &str) -> Nature {
    nature_at(command, 0)
}

/// `depth` counts the `sh -c` calls around the command.
fn nature_at(command: &str, depth: usize) -> Nature {
    let parts = split(command);
    let nature = parts.iter().map(|part| nature_of_part(part, depth)).max().unwrap_or(Nature::Unknown);
    // After `||` or `;`, the last command alone gives the exit code.
    let cannot_fail = match &parts[..] {
        [.., before, last] if before.operator != Some(Operator::And) => {
            nature_of_part(last, depth) == Nature::Glue && !last.text.contains("exit 1")
        }
        _ => false,
    };
    if cannot_fail || has_placeholder(command) { nature.max(Nature::Display) } else { nature }
}

fn has_placeholder(command: &str) -> bool {
    pattern!(r"<[A-Za-z][\w ./-]*>|(^| )\.\.\.( |$)|…|path/to/|[^$]\{[a-z_]+\}| \[[a-z-]+\]( |$)|\$\{?[A-Z_]{2,}")
        .is_match(&command.replace("$PWD", ""))
}

fn starts_with_any(part: &SimpleCommand<'_>, programs: &str) -> bool {
    is_in_word_list(programs, part.text.split(' ').next().unwrap_or_default())
}

/// Returns whether the command is safe to run, and its output depends only on the project's files.
pub(crate) fn has_repeatable_output(command: &str) -> bool {
    let parts = split(command);
    let is_repeatable = |part: &SimpleCommand<'_>| match nature_of_part(part, 0) {
        Nature::Glue | Nature::Check | Nature::Search | Nature::Program => true,
        // A proof tree's git state is not the checkout's.
        Nature::Display if starts_with_any(part, "git") => part.text.starts_with("git grep"),
        Nature::Display => {
            !starts_with_any(part, NETWORK_CLIENTS)
                && !part.text.contains(" -i")
                && !part.text.contains(" -delete")
                && !part.text.contains(" -exec")
        }
        Nature::Unknown | Nature::Writes | Nature::Effect | Nature::Server => false,
    };
    !has_placeholder(command)
        && parts.iter().all(is_repeatable)
        && parts.iter().any(|part| nature_of_part(part, 0) != Nature::Glue)
}

/// Returns whether the command runs the product, so that reading the code cannot tell its result.
pub(crate) fn needs_running(command: &str) -> bool {
    split(command).iter().any(|part| match nature_of_part(part, 0) {
        Nature::Program | Nature::Unknown | Nature::Server => true,
        Nature::Effect => !starts_with_any(part, "git"),
        Nature::Display => starts_with_any(part, NETWORK_CLIENTS),
        Nature::Glue | Nature::Check | Nature::Search | Nature::Writes => false,
    })
}

fn nature_of_part(part: &SimpleCommand<'_>, depth: usize) -> Nature {
    if part.operator == Some(Operator::Background) {
        return Nature::Server;
    }
    let Some(words) = part.words() else { return Nature::Unknown };
    nature_of_words(&words.iter().map(String::as_str).collect::<Vec<_>>(), depth)
}

/// Returns the part of a command from a plan's prose that is safe to run, and what that part does.
///
/// A final `| tail` is dropped, since it would hide the exit code. So are the installs and commits of an `&&` chain.
pub(crate) fn runnable_part(command: &str) -> (String, Nature) {
    let mut parts = split(command);
    while let [.., before, last] = &parts[..] {
        let is_pager = before.operator == Some(Operator::Pipe) && starts_with_any(last, "tail head tee cat less");
        let shows_exit_code = starts_with_any(last, "echo") && last.text.trim_end_matches('"').ends_with("$?");
        if !is_pager && !shows_exit_code {
            break;
        }
        parts.pop();
    }
    let is_and_chain = parts.iter().rev().skip(1).all(|part| part.operator == Some(Operator::And));
    let has_effect = |part: &SimpleCommand<'_>| matches!(nature_of_part(part, 0), Nature::Writes | Nature::Effect);
    if is_and_chain && !command.contains(['(', '{']) {
        let install = pattern!(r" (install|ci|sync|restore)\b|/activate$");
        let is_install = |part: &SimpleCommand<'_>| has_effect(part) && install.is_match(part.text);
        if !parts.iter().all(is_install) {
            parts.retain(|part| !is_install(part));
        }
        // A check after any other effect may depend on that effect.
        let first_effect = parts.iter().position(has_effect).unwrap_or(parts.len());
        if parts[..first_effect].iter().any(|part| nature_of_part(part, 0) == Nature::Check) {
            parts.truncate(first_effect);
        }
    }
    let mut runnable = String::new();
    for (index, part) in parts.iter().enumerate() {
        let is_last = index + 1 == parts.len();
        runnable.push_str(part.text);
        match part.operator {
            Some(Operator::Semicolon) if !is_last => runnable.push_str("; "),
            Some(operator) if !is_last || operator == Operator::Background => {
                runnable.extend([" ", operator.as_str(), " "]);
            }
            _ => {}
        }
    }
    let nature = nature_of(&runnable);
    (runnable, nature)
}

/// Returns the programs that the command starts by name, which must therefore be on `PATH`.
pub fn programs(command: &str) -> Vec<String> {
    const BUILT_IN: &str = "cd echo printf test [ [[ true false exit export set unset . source eval exec command type read \
                            if then else elif fi for while until do done case esac ! } : trap wait kill pwd umask ulimit";
    if command.contains("PATH=") || command.contains("activate") {
        return Vec::new();
    }
    let program = |part: &SimpleCommand<'_>| part.words()?.into_iter().find(|word| !word.contains('='));
    let is_on_path = |word: &String| !word.contains(['/', '$', '>', '<', ')']) && !is_in_word_list(BUILT_IN, word);
    split(command).iter().filter_map(program).filter(is_on_path).collect()
}

/// Replaces the curly quotes of a word processor with straight ones. Curly quotes inside straight quotes stay.
pub fn with_straight_quotes(command: &str) -> String {
    let (mut straight, mut curly) = (None, None);
    let straighten = |c: char| {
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
    command.chars().map(straighten).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_known_by_what_it_does() {
        for (nature, commands) in [
            (
                Nature::Check,
                "cargo test -p a -- --nocapture;;cd web && npm run test:unit;;pnpm --filter web build;;CI=1 npx -y vitest run;;make;;./gradlew clean :app:test;;uv run --extra dev python -m pytest -k 'a or b';;cargo fmt --check;;bash -n deploy.sh;;sh tests/hello.sh;;sh -c 'cd a && go vet ./...';;! grep -q old a.py;;test -f a;;python -c 'import a';;node --test;;docker compose run app pytest;;git diff --check;;npm run test:migrate;;python manage.py test;;pdm run test;;python -m unittest -q;;pipenv run pytest;;make check && echo OK || (echo FAIL && exit 1)",
            ),
            (Nature::Search, "grep -n x a.py;;rg x;;pytest 2>&1 | grep passed"),
            (Nature::Program, "python a.py;;cargo run -- --help;;npm run thing;;./tool.sh x"),
            (
                Nature::Unknown,
                "the document exists;;[ ] Remove it;;unittest discover -q;;test_add;;tests/test_a.py;;Config::new();;mytool --flag;;echo 'open",
            ),
            (
                Nature::Display,
                "cat a.md | head -20;;git diff;;curl localhost:3000;;pytest <file>;;npm test || true;;go test ./... ; echo done;;bash \"$TOOL\" test;;gofmt -l .",
            ),
            (
                Nature::Writes,
                "npm ci;;pdm run lint --fix;;cargo fmt;;eslint --fix .;;jest -u;;rm -rf a;;npm run lint:fix;;mvn clean install",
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
        assert_eq!(runnable_part("npm install"), ("npm install".to_owned(), Nature::Writes));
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
