//! Classifies commands by what well-known programs do.

use planproof_model::paths::file_name;
use planproof_model::text::is_in_word_list;

use super::{Nature, nature_at};

const CHECKERS: &str = "pytest py.test jest vitest mocha ava tap tsc tsgo vue-tsc svelte-check eslint oxlint stylelint knip mypy pyright \
    basedpyright flake8 pylint bandit tox nox shellcheck bats golangci-lint staticcheck govulncheck gotestsum \
    rspec rubocop phpunit phpstan psalm pest ctest ninja markdownlint markdownlint-cli2 yamllint actionlint hadolint swiftlint ktlint luacheck \
    busted test [ diff cmp";
/// Checkers that are no programs, and run only as `python -m NAME`.
const CHECKER_MODULES: &str = "unittest py_compile compileall doctest";
const FORMATTERS: &str = "black isort prettier rustfmt clang-format pint";
/// Programs whose subcommand determines what they do.
const TOOLS: &str = "npm pnpm yarn bun deno cargo go dotnet swift flutter dart zig mix sbt stack cabal bazel composer turbo nx ng next nuxt vite \
    astro playwright cypress ruff biome ty rails rake manage.py artisan mise poe task uv poetry hatch pre-commit openspec terraform helm prisma \
    mkdocs forge coverage wasm-pack";
/// Build tools whose operands are all targets.
const BUILD_TOOLS: &str = "make just gradle gradlew mvn mvnw";
const INTERPRETERS: &str = "python node ruby php perl tsx ts-node bash sh zsh";
const SERVERS: &str =
    "uvicorn gunicorn flask fastapi streamlit jupyter nodemon serve http-server http.server ngrok watch air storybook";
const EFFECTS: &str = "git gh sudo ssh scp rsync kill pkill brew apt apt-get docker podman docker-compose \
    kubectl vercel netlify fly flyctl wrangler firebase supabase aws gcloud az heroku ansible-playbook alembic psql mysql twine systemctl";
const WRITERS: &str = "rm mv cp mkdir touch chmod ln pip pip3 venv goimports";
const DISPLAYS: &str =
    "cat ls head tail less wc find tree curl wget http open xdg-open sed awk jq sort file stat du which gofmt";
const GLUE: &str = "cd export echo printf true set exit source .";
/// Programs that only start another.
const RUNNERS: &str = "xvfb-run npx bunx pnpx uvx fvm rtk";
/// Like `RUNNERS`, but these are plain English words too.
const PREFIXES: &str = "time env command";

/// Returns whether the program only starts another, as `npx` does.
pub fn is_wrapper(program: &str) -> bool {
    is_in_word_list(RUNNERS, program) || is_in_word_list(PREFIXES, program)
}

pub fn is_known_program(word: &str) -> bool {
    is_in_word_list(RUNNERS, word) || nature_of_program(&[word, "a"], 0) != Nature::Unknown
}

/// Returns whether the word is a usual subcommand or script, such as `build`, `generate` or `test:unit`.
pub fn is_action(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b':')
        && nature_of_target(word, Nature::Server) != Nature::Program
}

/// Classifies one simple command. `depth` counts the shells and interpreters that it is nested in.
pub fn nature_of_words(words: &[&str], depth: usize) -> Nature {
    let has = |list: &str| words.iter().skip(1).any(|word| is_in_word_list(list, word));
    match nature_of_program(words, depth) {
        // The arguments of an unknown program may still show what it does.
        Nature::Program | Nature::Unknown
            if has("serve server start dev watch up") || words.iter().any(|word| word.ends_with("/server")) =>
        {
            Nature::Server
        }
        Nature::Check
            if words.first().is_some_and(|first| is_in_word_list("tox nox ninja cmake", first))
                && has("install release publish deploy") =>
        {
            Nature::Effect
        }
        Nature::Program | Nature::Unknown if has("deploy publish push release rollback migrate destroy") => {
            Nature::Effect
        }
        nature => nature,
    }
}

fn nature_of_program(words: &[&str], depth: usize) -> Nature {
    let Some((first, args)) = without_wrappers(words).split_first() else { return Nature::Glue };
    let program = file_name(first).trim_end_matches(".exe").trim_end_matches(".bat");
    let program = if program.starts_with("python") { "python" } else { program };
    let has = |flags: &str| args.iter().any(|arg| is_in_word_list(flags, arg));
    let known = match program {
        _ if has("--watch --watchAll --ui --headed --continuous --looponfail --serve --reload")
            || is_in_word_list(SERVERS, program) =>
        {
            return Nature::Server;
        }
        _ if has("--fix --write --updateSnapshot --update-snapshots --snapshot-update") => return Nature::Writes,
        // These two run the project's named scripts as well as programs.
        _ if matches!(words, ["pdm" | "pipenv", "run", ..]) && is_action(program) && !is_known_program(program) => {
            nature_of_target(program, Nature::Server)
        }
        "!" if args.first().is_some_and(|next| is_in_word_list("grep rg git test", next)) => Nature::Check,
        "tsc" | "vitest" | "mocha" if has("-w watch dev") => Nature::Server,
        "jest" | "vitest" if has("-u") => Nature::Writes,
        "gofmt" if has("-w") => Nature::Writes,
        "tail" | "pytest" if has("-f") => Nature::Server,
        "test" if !args.iter().any(|arg| arg.starts_with('-') || arg.contains('=')) => Nature::Unknown,
        "[" if args.first() == Some(&"]") => Nature::Unknown,
        "source" | "." if args.iter().any(|arg| arg.ends_with("/activate")) => Nature::Writes,
        "grep" | "egrep" | "rg" => Nature::Search,
        "git" if has("--exit-code --check") && has("diff") => Nature::Check,
        "docker" | "podman" | "docker-compose"
            if has("run exec") && (has(CHECKERS) || has(CHECKER_MODULES)) && !has("-it -d") =>
        {
            Nature::Check
        }
        "git" if args.first().is_some_and(|verb| is_in_word_list("status diff log show ls-files grep", verb)) => {
            Nature::Display
        }
        "docker" | "podman" | "docker-compose" if has("up") => Nature::Server,
        "cmake" | "xcodebuild" if has("--build build test") => Nature::Check,
        _ if is_in_word_list(CHECKERS, program) => Nature::Check,
        _ if is_in_word_list(FORMATTERS, program) => nature_of_formatter(args),
        _ if is_in_word_list(INTERPRETERS, program) => nature_of_interpreter(program, args, depth),
        _ if is_in_word_list(TOOLS, program) => nature_of_tool(program, args, depth),
        _ if is_in_word_list(BUILD_TOOLS, program) => {
            let targets = operands(args).filter(|target| *target != "clean" && !target.contains('='));
            targets.map(|target| nature_of_target(target, Nature::Server)).max().unwrap_or(if has("clean") {
                Nature::Writes
            } else {
                Nature::Check
            })
        }
        _ if is_in_word_list(EFFECTS, program) => Nature::Effect,
        _ if is_in_word_list(WRITERS, program) => Nature::Writes,
        _ if is_in_word_list(DISPLAYS, program) => Nature::Display,
        _ if is_in_word_list(GLUE, program) => Nature::Glue,
        _ if first.starts_with("./")
            || first.starts_with("bin/")
            || planproof_model::files::extension(first) == "sh" =>
        {
            return nature_of_script(first);
        }
        _ => Nature::Unknown,
    };
    // `src/test` and `docs/make` are probably paths, and not programs.
    let is_mere_path = first.contains('/') && !first.starts_with("./") && !first.contains("bin/");
    if is_mere_path { known.max(Nature::Unknown) } else { known }
}

/// Strips leading variable assignments, and wrappers such as `npx` that only start another program.
fn without_wrappers<'a>(mut words: &'a [&'a str]) -> &'a [&'a str] {
    let mut is_wrapped = false;
    loop {
        words = match words {
            [variable, rest @ ..] if pattern!(r"^[A-Za-z_]\w*=").is_match(variable) => rest,
            [flag, _, rest @ ..]
                if is_wrapped
                    && is_in_word_list("--with --extra --group --project --directory --python --package -p", flag) =>
            {
                rest
            }
            [flag, rest @ ..] if is_wrapped && flag.starts_with('-') => rest,
            [wrapper, rest @ ..] if is_wrapper(wrapper) => rest,
            ["timeout", _, rest @ ..]
            | ["uv" | "poetry" | "pipenv" | "pdm", "run", rest @ ..]
            | ["bundle" | "pnpm" | "npm" | "yarn" | "mise", "exec" | "dlx", rest @ ..] => rest,
            _ => return words,
        };
        is_wrapped = true;
    }
}

/// Returns the arguments before `--` that are neither flags nor flag values.
fn operands<'a>(args: &'a [&'a str]) -> impl Iterator<Item = &'a str> {
    const WITH_VALUE: &str =
        "-C -f -F -p -x -pl --filter --prefix --dir --cwd --workspace workspace --tests --manifest-path";
    let is_value = |index: usize| {
        index > 0
            && (is_in_word_list(WITH_VALUE, args[index - 1])
                || (args[index - 1] == "-w" && args.len() > index + 1 && args[index].contains('/')))
    };
    let own = args.iter().copied().take_while(|arg| *arg != "--").enumerate();
    own.filter(move |(index, arg)| {
        !arg.starts_with(['-', '+']) && !arg.contains('>') && *arg != "workspace" && !is_value(*index)
    })
    .map(|(_, arg)| arg)
}

fn nature_of_formatter(args: &[&str]) -> Nature {
    let only_checks = args.iter().any(|arg| {
        is_in_word_list(
            "--check --check-only -c --test --verify-no-changes --set-exit-if-changed --check-formatted",
            arg,
        )
    });
    if only_checks { Nature::Check } else { Nature::Writes }
}

fn nature_of_tool(program: &str, args: &[&str], depth: usize) -> Nature {
    let runs_scripts = is_in_word_list("npm pnpm yarn bun turbo nx mise composer hatch", program);
    let verb = operands(args).find(|verb| {
        !(runs_scripts && is_in_word_list("run run-script run-many exec", verb)) && (program, *verb) != ("deno", "task")
    });
    match (program, verb) {
        ("vite" | "next", None) => Nature::Server,
        (_, None) => Nature::Unknown,
        ("npm", Some("ci")) if args.first() == Some(&"ci") => Nature::Writes,
        (_, Some("version")) if runs_scripts => Nature::Effect,
        (_, Some("fmt" | "format")) => nature_of_formatter(args),
        ("pre-commit" | "cypress" | "coverage", Some("run")) => Nature::Check,
        // `go doc` prints documentation, whereas `cargo doc` builds it.
        ("go", Some("doc")) => Nature::Display,
        ("pnpm" | "yarn" | "bun", Some(verb))
            if depth < 4
                && [CHECKERS, FORMATTERS, TOOLS].iter().any(|list| is_in_word_list(list, verb))
                && verb != "test" =>
        {
            let from = args.iter().position(|arg| *arg == verb).unwrap_or_default();
            nature_of_words(&args[from..], depth + 1)
        }
        (_, Some(verb)) => {
            nature_of_target(verb, if is_in_word_list("cargo go", program) { Nature::Program } else { Nature::Server })
        }
    }
}

fn nature_of_interpreter(program: &str, args: &[&str], depth: usize) -> Nature {
    let after = |flags: &str| args.iter().position(|arg| is_in_word_list(flags, arg)).map(|index| &args[index + 1..]);
    let script_at = args.iter().position(|arg| !arg.starts_with('-')).unwrap_or(args.len());
    let has = |flags: &str| args[..script_at].iter().any(|arg| is_in_word_list(flags, arg));
    match (after("-c -ec -e"), after("-m")) {
        _ if depth >= 4 => Nature::Unknown,
        _ if args.contains(&"--test") || has("-n --check -l") => Nature::Check,
        (_, Some([module, ..])) if has("-m") && is_in_word_list(CHECKER_MODULES, module) => Nature::Check,
        (_, Some(module)) if has("-m") => match nature_of_words(module, depth + 1) {
            Nature::Unknown => Nature::Program,
            known => known,
        },
        (Some([code, ..]), _) if has("-c -ec") && program.ends_with("sh") => nature_at(code, depth + 1),
        (Some([code, ..]), _) if has("-c -e") && !program.ends_with("sh") => match code {
            _ if pattern!(r"serve_forever|\bserve\(|listen\(|\.run\(|input\(").is_match(code) => Nature::Server,
            _ if pattern!(r"\bassert\b|^(import|from) [\w., ]+(; ?print\([^()]*\))?$").is_match(code) => Nature::Check,
            _ => Nature::Program,
        },
        _ => match &args[script_at..] {
            [] => Nature::Unknown,
            rest @ [path, ..] if is_in_word_list(TOOLS, file_name(path)) => nature_of_words(rest, depth + 1),
            [path, ..] => nature_of_script(path),
        },
    }
}

fn nature_of_script(path: &str) -> Nature {
    let stem = file_name(path).rsplit_once('.').map_or(file_name(path), |(stem, _)| stem);
    match nature_of_target(stem, Nature::Program) {
        Nature::Program if planproof_model::files::is_test(path) => Nature::Check,
        nature => nature,
    }
}

/// Classifies a script or a target by its name. `run` is the result for a plain "run", which depends on the tool.
fn nature_of_target(name: &str, run: Nature) -> Nature {
    const CHECKS: &str = "test tests check checks lint build typecheck types tsc verify validate vet clippy compile e2e spec coverage quality analyze assemble nextest ci doc detekt credo";
    let spaced = pattern!(r"([a-z])([A-Z])").replace_all(name, "$1 $2").to_lowercase();
    let parts: Vec<_> = spaced.split(|c: char| !c.is_alphanumeric()).filter(|part| !part.is_empty()).collect();
    let has = |list: &str| parts.iter().any(|part| is_in_word_list(list, part));
    let is_led_by_check = parts.first().is_some_and(|first| is_in_word_list(CHECKS, first));
    let has_effect = has("deploy publish push ship upload rollback revert destroy drop wipe reset purge commit")
        || (has("release") && has("and test check"));
    if has("watch start serve ui debug") {
        Nature::Server
    } else if has_effect {
        Nature::Effect
    } else if has("fix update write") {
        Nature::Writes
    } else if !is_led_by_check && has("release migrate seed apply") {
        Nature::Effect
    } else if !is_led_by_check && has("install setup prep prepare generate gen") {
        Nature::Writes
    } else if has(CHECKS) {
        Nature::Check
    } else if has("dev start serve server preview up runserver storybook console repl") {
        Nature::Server
    } else if has("run") {
        run
    } else if has("format fmt init add remove upgrade clean tidy mod get sync lock i archive restore") {
        Nature::Writes
    } else {
        Nature::Program
    }
}
