//! Asks the real hook about each git command form, then lets real git run it, and compares the answer
//! with what git did to the peer's work. The advice of each refusal is run too.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use acc_tests::Run;
use acc_tests::files::paths;
use acc_tests::stage::{Client, Stage};
use acc_tests::work::advice_in;
use fs_err as fs;

const FORMS: &str = include_str!("git_forms.txt");

/// With this variable set, each form runs in every state of its heading.
const EXHAUSTIVE: &str = "ACC_TEST_EVERY_STATE";

const CONFIG: &str = r#"[user]
name = test
email = test@example.invalid
[init]
defaultBranch = main
templateDir = /nowhere
[core]
editor = :
fsync = none
[maintenance]
auto = false
[protocol "file"]
allow = always
[alias]
co = checkout
save = stash push -m 'saved work'
nuke = !git reset -q --hard && git clean -qfd
nuke-again = nuke
wip = "!git add -A; git commit -m wip"
discard = "!f() { git restore -- \"$@\"; }; f"
unstage = restore --staged
lg = log --oneline
circle = circle
"#;

/// `other` and the remote are ahead of `main`, `clash` too but in the peer's file, and `side` has diverged.
const HISTORY: &str = "rm src/a.rs; mkdir docs; echo 'trees/' > .gitignore
    for file in src/{own,peer,clean}.txt docs/guide.md 'docs/own staged.txt'; do echo \"$file\" > \"$file\"; done
    git checkout -qB main; git add -A; git commit -qm first; git tag v1
    git checkout -qb side; echo side >> src/clean.txt; git commit -qam side
    git checkout -q main; echo second >> docs/guide.md; git commit -qam second
    git checkout -qb clash; echo clash >> src/peer.txt; git commit -qam clash
    git checkout -qb other main; echo other >> docs/guide.md; git commit -qam other
    git checkout -q main; git clone -q --bare . ../origin; git -C ../origin branch -f main other
    git remote add origin ../origin; git fetch -q; git branch -qu origin/main; git gc -q";

const OWN_WORK: &str =
    "for file in src/own.txt 'docs/own staged.txt' 'src/own[1].txt'; do echo OWN >> \"$file\"; done
    git add 'docs/own staged.txt'";
const PEERS_EDIT: &str = "echo PEER >> src/peer.txt";

/// A state says what the peer has done, and where.
#[derive(Clone, Copy)]
struct State {
    name: &'static str,
    /// The person runs this before any session has worked.
    setup: &'static str,
    /// The peer runs this, in the checkout at `checkout`.
    work: &'static str,
    checkout: &'static str,
    /// These files of that checkout hold the peer's work, or lack because of it.
    files: &'static [&'static str],
}

const MODIFIED: State = State {
    name: "modified",
    setup: "",
    work: PEERS_EDIT,
    checkout: ".",
    files: &["src/peer.txt"],
};

macro_rules! states {
    ($($test:ident: $name:literal { $($field:ident: $value:expr),* })*) => {$(
        #[test]
        fn $test() {
            let named = State { name: $name, ..MODIFIED };
            compare(State { $($field: $value,)* ..named });
        }
    )*};
}

states! {
    when_the_peer_has_edited_a_file: "modified" {}
    when_the_peer_has_staged_a_file: "staged" { work: "echo PEER >> src/peer.txt; git add src/peer.txt" }
    when_the_peer_has_made_a_file: "untracked" {
        work: "echo PEER > src/peer-new.txt", files: &["src/peer-new.txt"]
    }
    when_the_peer_has_made_a_directory: "nested" {
        work: "mkdir src/deep; echo PEER > src/deep/peer-new.txt", files: &["src/deep/peer-new.txt"]
    }
    when_the_peer_has_renamed_a_file: "renamed" {
        work: "echo PEER >> src/peer.txt; git mv src/peer.txt src/peer-moved.txt; git add src/peer-moved.txt",
        files: &["src/peer.txt", "src/peer-moved.txt"]
    }
    when_the_peer_has_deleted_a_file: "deleted" { work: "rm src/peer.txt" }
    when_both_have_edited_a_file: "shared" {}
    from_a_subdirectory: "subdirectory" {}
    when_the_config_stashes_and_cleans_by_itself: "configured" {
        setup: "git config pull.rebase true; git config rebase.autoStash true; git config clean.requireForce no",
        work: "echo PEER >> src/peer.txt; echo PEER > src/peer-new.txt",
        files: &["src/peer.txt", "src/peer-new.txt"]
    }
    when_the_peer_has_a_stash: "stashed" {
        work: "echo PEER >> src/peer.txt; git stash push -qm PEER -- src/peer.txt", files: &[]
    }
    when_the_peer_has_stashed_in_another_worktree: "stashed-elsewhere" {
        setup: "git worktree add -q trees/second",
        work: "echo PEER >> src/peer.txt; git stash push -qm PEER",
        checkout: "trees/second", files: &[]
    }
    when_the_peer_works_in_a_submodule: "submodule" {
        setup: "git init -q ../origin/lib; (cd ../origin/lib; touch peer.txt; git add .; git commit -qm lib)
            git submodule -q add \"$HOME/origin/lib\" lib; git commit -qm submodule",
        work: "echo PEER >> peer.txt", checkout: "lib", files: &["peer.txt"]
    }
    when_the_peer_works_in_another_worktree: "worktree" {
        setup: "git worktree add -q trees/second", checkout: "trees/second"
    }
    while_a_merge_has_stopped: "merging" { setup: "git merge -q --no-commit side 2>&1" }
    while_a_rebase_has_stopped: "rebasing" { setup: "git rebase -q side --exec false 2>&1 || true" }
}

#[test]
fn there_are_hundreds_of_forms() {
    let forms = FORMS
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    assert!(forms.collect::<BTreeSet<_>>().len() >= 250);
}

#[derive(Debug, PartialEq)]
enum Answer {
    Allowed,
    RefusedOnce,
    Refused,
}

fn compare(state: State) {
    let machine = Stage::new();
    machine.write(".gitconfig", CONFIG);
    let (mut caller, mut peer) = (machine.client("caller"), machine.client("peer"));
    caller.execute(HISTORY);
    caller.execute(state.setup);
    peer.cwd = fs::canonicalize(machine.project().join(state.checkout)).unwrap();
    caller.turn();
    peer.turn();
    if state.name.starts_with("stashed") {
        caller
            .run("echo mine >> src/clean.txt; git stash -q")
            .allowed();
    }
    peer.run(state.work).allowed();
    caller.run(OWN_WORK).allowed();
    match state.name {
        "shared" => _ = caller.edit("src/peer.txt", "too\n").allowed(),
        "subdirectory" => caller.cwd.push("src"),
        _ => {}
    }

    // The hook is asked about every form first, because running one destroys the state.
    let (name, mut asked) = (name_of(&machine, &peer), Vec::new());
    let journals = read_journals(&machine);
    for form in forms_of(state.name) {
        let refusal = caller.shell(form);
        let answer = match refusal.as_str() {
            "" => Answer::Allowed,
            _ if caller.shell(form).is_empty() => Answer::RefusedOnce,
            _ => Answer::Refused,
        };
        asked.push((form, answer, refusal));
        for (path, content) in &journals {
            fs::write(path, content).unwrap();
        }
    }
    let mut faults = Vec::new();
    let refusals = asked
        .iter()
        .filter(|(_, answer, _)| *answer == Answer::Refused);
    let advised: BTreeSet<_> = refusals
        .filter_map(|(_, _, refusal)| advice_of(refusal))
        .collect();
    for advice in &advised {
        let refusal = caller.shell(advice);
        faults.extend((!refusal.is_empty()).then(|| format!("the advice {advice}\n    {refusal}")));
    }

    let git = RealGit::new(&machine, &caller, state);
    let advised: BTreeMap<_, _> = advised.into_iter().map(|it| (it, git.run(it))).collect();
    for (form, answer, refusal) in &asked {
        let done = git.run(form);
        let expected = git.expected_answer(form, &done);
        let fault = if *answer != expected {
            Some(format!("is {answer:?}, but should be {expected:?}"))
        } else if *answer == Answer::Refused {
            let followed = advice_of(refusal).map(|advice| (advice, &advised[advice]));
            git.fault_in_refusal(form, &done, refusal, &name, followed)
        } else {
            None
        };
        faults.extend(fault.map(|fault| format!("{form}\n    {fault}\n    {refusal}")));
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

/// Each form runs in the first state of its heading, and every fourth in one of the others too.
fn forms_of(state: &str) -> Vec<&'static str> {
    let is_exhaustive = std::env::var_os(EXHAUSTIVE).is_some();
    let (mut states, mut forms) = (Vec::new(), Vec::new());
    for (number, line) in FORMS.lines().enumerate() {
        if let Some(heading) = line.strip_prefix("## ") {
            states = heading.split(' ').collect();
        } else if !line.is_empty() && !line.starts_with('#') && states.contains(&state) {
            let second = states.get(1 + number / 4 % usize::max(states.len() - 1, 1));
            if is_exhaustive || states[0] == state || number % 4 == 0 && second == Some(&state) {
                forms.push(line);
            }
        }
    }
    forms
}

/// The peer may be in another workspace than the project's, which its credentials find.
fn name_of(machine: &Stage, peer: &Client<'_>) -> String {
    let pair = peer.pair();
    let status = machine.call(&pair, &["status"]);
    let mut rows = status["participants"].as_array().unwrap().iter();
    let row = rows.find(|row| row["sessionId"] == pair.0[1]).unwrap();
    row["participantId"].as_str().unwrap().to_owned()
}

fn advice_of(refusal: &str) -> Option<&str> {
    refusal.starts_with("Run `").then(|| advice_in(refusal))
}

/// Writing these back makes the guard forget what it was asked.
fn read_journals(machine: &Stage) -> Vec<(std::path::PathBuf, Vec<u8>)> {
    let mut files = paths(&machine.data().join("changes"));
    files.retain(|path| path.ends_with("journal-1"));
    files
        .into_iter()
        .map(|path| (path.clone(), fs::read(path).unwrap()))
        .collect()
}

/// Runs forms with real git, each in a fresh copy of the project.
struct RealGit<'a> {
    machine: &'a Stage,
    cwd: &'a Path,
    state: State,
    /// This is what a form that does nothing leaves.
    before: Done,
}

/// What a form has left behind.
#[derive(Default)]
struct Done {
    has_succeeded: bool,
    /// Each is a fact such as `disk FILE`, `index FILE` or `HEAD FILE`, which says that the place has
    /// the peer's work in that file. `lost FILE` says that the disk lacked it after some git command.
    peers: BTreeSet<String>,
    /// These say where the caller's own work is.
    own: BTreeSet<String>,
    has_peers_stash: bool,
    has_autostashed: bool,
}

impl<'a> RealGit<'a> {
    fn new(machine: &'a Stage, caller: &'a Client<'_>, state: State) -> Self {
        fs::rename(machine.project(), machine.home().join("original")).unwrap();
        let mut git = Self {
            machine,
            cwd: &caller.cwd,
            state,
            before: Done::default(),
        };
        git.before = git.run("true");
        git
    }

    fn run(&self, form: &str) -> Done {
        let (project, original) = (self.machine.project(), self.machine.home().join("original"));
        copy(&original, &project);
        // A file holds the peer's work if it has the peer's line, or if the peer has removed it and it is gone.
        let checkout = project.join(self.state.checkout);
        let mut files = self.state.files.iter();
        let removed = files.find(|file| !original.join(self.state.checkout).join(file).exists());
        let script = format!(
            r#"top={top}; removed={removed}; files=({files})
            lost() {{ for file in "${{files[@]}}"; do
                if [[ $file == "$removed" ]]; then [[ ! -e $top/$file ]]
                else [[ -e $top/$file && $(< "$top/$file") == *PEER* ]]; fi || echo "PEER lost:$file" >&3
            done; }}
            git() {{ command git "$@"; local status=$?; lost; return $status; }}
            exec 3>&1; command git -C "$HOME/project" update-index -q --refresh >&2
            ( {form}
            ) >&4 2>&4; echo "status $?"; lost
            unset -f git; log=$HOME/project/.git/logs/refs/stash; [[ -e $log ]] && echo "$(< "$log")"
            if [[ -e $top/.git ]]; then cd "$top"
                if [[ $removed ]]; then
                    git cat-file -e ":$removed" || echo "PEER index:$removed"
                    git cat-file -e "HEAD:$removed" || echo "PEER HEAD:$removed"
                fi
                for file in src/own* docs/own*; do [[ -e $file && $(< "$file") == *OWN* ]] && echo "OWN disk:$file"; done
                git grep --cached -e OWN -e PEER | marked index:; git grep -e OWN -e PEER HEAD | marked
            fi; true"#,
            top = checkout.display(),
            removed = removed.unwrap_or(&""),
            files = self.state.files.join(" "),
        );
        let prelude = r#"exec 4>&2; marked() { while read -r line; do echo "${line##*:} $1${line%:*}"; done; }"#;
        let mut bash = self.machine.command("bash");
        bash.args(["-c", &format!("{prelude}\n{script}")]);
        let output = bash.current_dir(self.cwd).run().success();
        for directory in [project, self.machine.home().join("project-2")] {
            acc_platform::files::remove(&directory).unwrap();
        }
        Done {
            has_succeeded: output.stdout.contains("status 0\n"),
            peers: lines_after("PEER ", &output.stdout),
            own: lines_after("OWN ", &output.stdout),
            has_peers_stash: output.stdout.contains(": PEER\n"),
            has_autostashed: output.stderr.contains("Created autostash"),
        }
    }

    /// Reads the table in `docs/protection.md` against what git has done.
    fn expected_answer(&self, form: &str, done: &Done) -> Answer {
        let has_tracked_work = !matches!(self.state.name, "untracked" | "nested");
        if self.before.has_peers_stash && !done.has_peers_stash
            || done.has_autostashed && has_tracked_work && !self.state.files.is_empty()
        {
            return Answer::Refused;
        }
        let mut answer = Answer::Allowed;
        for fact in done.peers.difference(&self.before.peers) {
            let (place, file) = fact.split_once(':').unwrap();
            let file_name = file.rsplit('/').next().unwrap();
            let mut commands = form.split("&&");
            let is_named = commands
                .any(|it| it.contains(file_name) && (place != "HEAD" || it.contains("commit")));
            let moves_files = form.starts_with("git mv") || form.starts_with("git rm -r");
            match place {
                "lost" if is_named || moves_files => answer = Answer::RefusedOnce,
                // The peer's own stash is applied, or its file is taken by name or is the caller's too.
                "index" | "HEAD"
                    if self.state.files.is_empty()
                        || is_named
                        || moves_files
                        || self.state.name == "shared" => {}
                _ => return Answer::Refused,
            }
        }
        answer
    }

    fn fault_in_refusal(
        &self,
        form: &str,
        done: &Done,
        refusal: &str,
        peer: &str,
        followed: Option<(&str, &Done)>,
    ) -> Option<String> {
        let start = &refusal[..refusal.floor_char_boundary(256)];
        let mut files = self.state.files.iter();
        if !start.contains(peer)
            || !self.state.files.is_empty() && !files.any(|file| start.contains(file))
        {
            return Some("its start does not name the peer and a file".to_owned());
        }
        // The advice replaces one git command, so it can be compared only with a form that has one.
        let is_single =
            form.matches("git ").count() == 1 && !form.contains("nuke") && !form.contains("wip");
        let is_comparable = is_single && self.state.checkout == "." && !self.state.files.is_empty();
        let fault = match followed {
            None if is_comparable
                && refusal.starts_with("Leave")
                && done.own != self.before.own =>
            {
                "the caller does have a part"
            }
            Some((_, followed)) if !followed.has_succeeded => "the advice fails",
            Some((advice, followed))
                if self.expected_answer(advice, followed) != Answer::Allowed =>
            {
                "the advice touches the peer's work"
            }
            Some((advice, followed))
                if is_comparable
                    && !advice.contains("worktree add")
                    && !done.has_autostashed
                    && followed.own != done.own =>
            {
                return Some(format!(
                    "the advice leaves {:?}, not {:?}",
                    followed.own, done.own
                ));
            }
            _ => return None,
        };
        Some(fault.to_owned())
    }
}

fn lines_after(prefix: &str, text: &str) -> BTreeSet<String> {
    let lines = text.lines().filter_map(|line| line.strip_prefix(prefix));
    lines.map(str::to_owned).collect()
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        if entry.file_type().unwrap().is_dir() {
            copy(&entry.path(), &to.join(entry.file_name()));
        } else {
            fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
        }
    }
}
