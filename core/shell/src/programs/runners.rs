//! Knows the tools that run a command in a project's environment, such as `uv run` or `pnpm exec`.

use super::inner::{InnerCommand, UNKNOWN_WORD};
use crate::arguments::{OptionSyntax, is_listed};

const UV_OPTIONS: &str = "C P f i p w allow-insecure-host cache-dir color config-file config-setting \
                          default-index directory env-file exclude-newer extra extra-index-url \
                          find-links group index index-strategy index-url link-mode no-extra \
                          no-group only-group package prerelease project python python-platform \
                          refresh-package reinstall-package resolution upgrade-package with \
                          with-editable with-requirements";

/// Each field is a list of names with spaces between them. An option may stand before or after the verb.
#[derive(Default)]
struct Runner {
    /// One of these subcommands comes first, unless the tool has none.
    verbs: &'static str,
    with_value: &'static str,
    /// The value of these options is the directory that the command runs in.
    sets_directory: &'static str,
    /// These options run the command in other packages of the project, whose directories are not known.
    leaves_directory: &'static str,
    /// The value of these options is a line for a shell.
    gives_script: &'static str,
    /// With these options the operands are no command.
    runs_nothing: &'static str,
    /// If one of these words is given, the command starts after it.
    command_follows: &'static str,
}

impl Runner {
    fn named(program: &str) -> Option<Self> {
        Some(match program {
            "asdf" | "bundle" | "direnv" | "pyenv" | "rbenv" => Self::new("exec", ""),
            "bun" => Self::new("x", "p package"),
            "bunx" => Self::new("", "p package"),
            "conda" | "mamba" | "micromamba" => Self {
                sets_directory: "cwd",
                ..Self::new("run", "n p r name prefix root-prefix cwd")
            },
            "cross-env" | "shx" => Self::new("", ""),
            "devbox" | "doppler" | "dotenvx" | "op" => Self {
                command_follows: "--",
                ..Self::new("run", "")
            },
            "dotenv" => Self {
                runs_nothing: "p debug",
                command_follows: "--",
                ..Self::new("", "e v p")
            },
            "mise" => Self {
                sets_directory: "C cd",
                gives_script: "c command",
                command_follows: "--",
                ..Self::new("exec x", "C E c j cd command env jobs")
            },
            "nix" => Self {
                command_follows: "-c --command",
                ..Self::new(
                    "develop shell",
                    "experimental-features extra-experimental-features",
                )
            },
            "nix-shell" => Self {
                gives_script: "command run",
                ..Self::new("", "A I command run")
            },
            "npm" | "npx" => Self {
                verbs: if program == "npm" { "exec x" } else { "" },
                with_value: "c p w call package prefix workspace",
                leaves_directory: "w workspace workspaces",
                gives_script: "c call",
                ..Self::default()
            },
            "pipenv" => Self::new("run", ""),
            "pnpm" => Self {
                sets_directory: "C dir",
                leaves_directory: "F r w filter recursive workspace-root",
                ..Self::new("dlx exec", "C F dir filter package")
            },
            "poetry" => Self {
                sets_directory: "C directory",
                ..Self::new("run", "C P directory project")
            },
            "uv" => Self {
                sets_directory: "directory",
                runs_nothing: "m s module script gui-script",
                ..Self::new("run", UV_OPTIONS)
            },
            "yarn" => Self {
                sets_directory: "cwd",
                ..Self::new("dlx exec", "p cwd package")
            },
            _ => return None,
        })
    }

    fn new(verbs: &'static str, with_value: &'static str) -> Self {
        Self {
            verbs,
            with_value,
            ..Self::default()
        }
    }
}

/// Returns the command that `program` would run, if it is such a tool.
pub(super) fn inner_command<'a>(program: &str, words: &[&'a str]) -> Option<InnerCommand<'a>> {
    let runner = Runner::named(program)?;
    let mark = words
        .iter()
        .position(|word| is_listed(word, runner.command_follows));
    let syntax = OptionSyntax::with_values(runner.with_value).until_operand();
    let mut arguments = syntax.parse(&words[..mark.unwrap_or(words.len())]);
    if !runner.verbs.is_empty() {
        let (verb, rest) = arguments.operands.split_first()?;
        if !is_listed(verb, runner.verbs) {
            return None;
        }
        let after_verb = syntax.parse(rest);
        arguments.options.extend(after_verb.options);
        arguments.operands = after_verb.operands;
    }
    // The operands of `mise` are tools to load, and its options may follow them.
    if matches!(program, "mise" | "nix-shell") {
        arguments.options = OptionSyntax::with_values(runner.with_value)
            .parse(words)
            .options;
    }
    if arguments.has(runner.runs_nothing) || arguments.has("h help version") {
        return None;
    }
    let script = arguments.last_value(runner.gives_script);
    let command = match (program, arguments.operands.as_slice(), script, mark) {
        (.., Some(script), _) => vec!["sh", "-c", script],
        (.., Some(mark)) => words[mark + 1..].to_vec(),
        ("pnpm", &[script], ..) if arguments.has("c shell-mode") => vec!["sh", "-c", script],
        ("yarn", &[script], ..) => vec!["sh", "-c", script],
        ("direnv", [_, command @ ..], ..) | ("dotenv", command, ..) => command.to_vec(),
        _ if program == "nix-shell" || !runner.command_follows.is_empty() => return None,
        (_, command, ..) => command.to_vec(),
    };
    let mut inner = InnerCommand::new(command);
    inner.directory = arguments.last_value(runner.sets_directory);
    if arguments.has(runner.leaves_directory) {
        inner.directory = Some(UNKNOWN_WORD);
    }
    // Such a tool may first install packages, or write a lock file.
    inner.may_change_more = true;
    Some(inner)
}
