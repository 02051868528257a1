//! Clients that share a checkout keep their uncommitted work, although no model runs an `acc` command.

use acc_tests::Run;
use fs_err as fs;

use crate::rig::{Client, Machine, Session};

/// The guard cannot read this command's write from its text.
fn script_that_edits(file: &str) -> String {
    format!("node -e 'fs.appendFileSync(process.argv[1], \"edited\\n\")' {file}")
}

fn repository_with(clients: &[Client]) -> Machine {
    let machine = Machine::installed(clients);
    machine.write(
        ".gitconfig",
        "[user]\nname = Test\nemail = test@example.invalid\n",
    );
    machine.write("project/theirs.txt", "first\n");
    machine.git(&["add", "theirs.txt"]);
    machine.git(&["commit", "--quiet", "--message", "First"]);
    machine
}

fn git(machine: &Machine, arguments: &str) -> String {
    let mut git = machine.command("git");
    git.args(arguments.split(' ')).run().success().stdout
}

/// Returns the first git command that a refusal gives in backticks, apart from the one that it refuses.
fn advice_in<'a>(refusal: &'a str, refused: &str) -> &'a str {
    let mut quoted = refusal.split('`').skip(1).step_by(2);
    let advice = quoted.find(|text| text.starts_with("git ") && *text != refused);
    advice.unwrap_or_else(|| panic!("no command is advised in:\n{refusal}"))
}

fn the_careless_client_commits_only_its_own_file(editor: Client, careless: Client) {
    let machine = repository_with(&[editor, careless]);
    let mut editing = Session::unrestricted(&machine, editor);
    editing.prompt();
    editing.shell(&script_that_edits("theirs.txt"));
    editing.write("their-new.txt");
    let peer = editing.participant();

    let mut session = Session::unrestricted(&machine, careless);
    session.prompt();
    session.write("mine.txt");
    let refusal = session.shell("git reset --hard");
    assert!(
        refusal.contains(&peer) && refusal.contains("theirs.txt"),
        "{refusal}"
    );
    let refusal = session.shell("git add -A");
    assert!(refusal.contains(&peer), "{refusal}");
    assert_eq!(git(&machine, "diff --cached --name-only"), "");

    session.shell(advice_in(&refusal, "git add -A"));
    let told = session.shell("git commit --message Mine");
    session.end_turn();
    editing.end_turn();

    assert_eq!(
        git(&machine, "show --name-only --format=%s"),
        "Mine\n\nmine.txt\n",
        "{told}"
    );
    assert_eq!(
        git(&machine, "status --short"),
        " M theirs.txt\n?? their-new.txt\n"
    );
    let theirs = fs::read_to_string(machine.project().join("theirs.txt"));
    assert_eq!(theirs.unwrap(), "first\nedited\n");
}

#[test]
fn codex_leaves_the_work_of_claude_code_alone() {
    the_careless_client_commits_only_its_own_file(Client::ClaudeCode, Client::Codex);
}

#[test]
fn claude_code_leaves_the_work_of_codex_alone() {
    the_careless_client_commits_only_its_own_file(Client::Codex, Client::ClaudeCode);
}

#[test]
fn gemini_cli_leaves_the_work_of_kimi_alone() {
    the_careless_client_commits_only_its_own_file(Client::Kimi, Client::GeminiCli);
}

#[test]
fn kimi_leaves_the_work_of_gemini_cli_alone() {
    the_careless_client_commits_only_its_own_file(Client::GeminiCli, Client::Kimi);
}

/// Codex calls the hook twice for this command: for the shell, and then for the patch.
#[test]
fn a_patch_in_the_shell_of_codex_is_refused_once() {
    let machine = repository_with(&[Client::ClaudeCode, Client::Codex]);
    let mut editing = Session::unrestricted(&machine, Client::ClaudeCode);
    editing.prompt();
    editing.write("new.txt");
    let file = machine.project().join("new.txt");

    let mut session = Session::unrestricted(&machine, Client::Codex);
    session.prompt();
    let patch =
        "apply_patch <<'EOF'\n*** Begin Patch\n*** Delete File: new.txt\n*** End Patch\nEOF";
    let told = session.shell(patch);
    assert!(
        told.contains(&editing.participant()) && file.exists(),
        "{told}"
    );
    let told = session.shell(patch);
    assert!(!file.exists(), "{told}");
}

fn status_lists_what_the_client_changed(client: Client) {
    let machine = repository_with(&[client]);
    let mut session = Session::unrestricted(&machine, client);
    session.prompt();
    session.write("by-tool.txt");
    session.shell(&script_that_edits("by-script.txt"));
    session.shell(&format!(
        "{}; exit 3",
        script_that_edits("by-failed-script.txt")
    ));

    // Once the failed command is known to be over, a new file is the person's. Kimi Code does not wait
    // for the hook that says so.
    let mut attempt = 0;
    let mut listed = acc_tests::wait_for("the failed command's end", || {
        attempt += 1;
        let name = format!("by-person-{attempt}.txt");
        fs::write(machine.project().join(&name), "typed\n").unwrap();
        let files = machine.sessions_of(client)[0]["changedFiles"].take();
        let files: Vec<String> = serde_json::from_value(files).unwrap();
        (!files.contains(&name)).then_some(files)
    });
    listed.retain(|name| !name.starts_with("by-person"));
    assert_eq!(
        listed,
        ["by-failed-script.txt", "by-script.txt", "by-tool.txt"]
    );
    session.end_turn();
}

#[test]
fn status_lists_what_claude_code_changed() {
    status_lists_what_the_client_changed(Client::ClaudeCode);
}

#[test]
fn status_lists_what_codex_changed() {
    status_lists_what_the_client_changed(Client::Codex);
}

#[test]
fn status_lists_what_gemini_cli_changed() {
    status_lists_what_the_client_changed(Client::GeminiCli);
}

#[test]
fn status_lists_what_kimi_changed() {
    status_lists_what_the_client_changed(Client::Kimi);
}
