//! Knows the commands that change no file. Any other command may change files that it does not name.

use crate::arguments::{OptionSyntax, is_listed};
use crate::git_call;
use crate::syntax::UNKNOWN;

/// These programs and builtins write no file and start no other program, whatever their arguments.
const ALWAYS: &str = ": [ b2sum basename break cat cksum cmp column comm continue cut date df diff \
                      dirname dirs du echo egrep exit expr false fgrep fold grep head hexdump \
                      hostname id jq kill ls md5sum nl nproc od paste pgrep printenv printf ps pwd \
                      readlink realpath return rev seq set sha1sum sha256sum sha512sum shasum shift \
                      sleep stat strings tac tail test tr true type umask uname uptime wait wc \
                      whereis which whoami yes";

const GIT_COMMANDS: &str = "blame cat-file check-ignore describe diff diff-tree for-each-ref grep log \
                            ls-files ls-remote ls-tree merge-base name-rev rev-list rev-parse \
                            shortlog show show-ref status version";

/// With these words, `find` does more than print.
const FIND_ACTIONS: &str = "-delete -exec -execdir -fls -fprint -fprint0 -fprintf -ok -okdir";

/// Does what [`only_reads`] does for a command that starts with its program.
pub(super) fn command_only_reads(command: &[impl AsRef<str>]) -> bool {
    let words: Vec<_> = command.iter().map(AsRef::as_ref).collect();
    words
        .split_first()
        .is_none_or(|(program, words)| only_reads(program, words))
}

/// Returns whether a command is known to change no file.
pub(crate) fn only_reads(program: &str, words: &[&str]) -> bool {
    let flags = OptionSyntax::FLAGS_ONLY;
    match program {
        _ if is_listed(program, ALWAYS) => true,
        "acc" => !words.contains(&"restore"),
        // For the programs below, an unknown argument could be the one that makes them write.
        _ if words.iter().any(|word| word.contains(UNKNOWN)) => false,
        "command" => flags.parse(words).has("v V"),
        "env" => words.is_empty(),
        "fd" => !flags.parse(words).has("x X exec exec-batch"),
        "file" => !flags.parse(words).has("C compile"),
        "find" => !words.iter().any(|word| is_listed(word, FIND_ACTIONS)),
        "git" => git_only_reads(words),
        "rg" => !flags.parse(words).has("pre"),
        "tree" => !flags.parse(words).has("o R"),
        "uniq" | "xxd" => flags.parse(words).operands.len() <= 1,
        _ => false,
    }
}

fn git_only_reads(words: &[&str]) -> bool {
    let global = git_call::OPTIONS.parse(words);
    let Some((&command, words)) = global.operands.split_first() else {
        return true;
    };
    let arguments = OptionSyntax::FLAGS_ONLY.parse(words);
    match command {
        "branch" | "remote" | "tag" => arguments.operands.is_empty(),
        "stash" | "worktree" => matches!(words.first(), Some(&("list" | "show"))),
        _ => is_listed(command, GIT_COMMANDS) && !arguments.has("output O open-files-in-pager"),
    }
}
