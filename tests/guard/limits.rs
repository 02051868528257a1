//! Huge, deeply nested and expensive commands stop at a limit, and earlier predictions still count.

use std::path::Path;

use acc_shell::Change;

fn predict(command: &str) -> Vec<Change> {
    acc_shell::predict(command, Path::new("/nowhere"), None).changes
}

fn file(name: &str) -> Change {
    Change::Edit(Path::new("/nowhere").join(name))
}

#[test]
fn a_write_after_a_long_run_of_anything_is_seen() {
    for filler in [
        "echo x\n",
        "true && ",
        "true | ",
        "ls 2>&1 || ",
        "echo \"$X\" word ; ",
    ] {
        let command = filler.repeat(1_000_000 / filler.len()) + "touch last";
        assert_eq!(predict(&command), [file("last")], "{filler}");
    }
}

#[test]
fn a_here_document_of_any_size_is_guarded() {
    let bodies = ["some text\n".repeat(1_000_000), "text $X ".repeat(50_000)];
    for body in bodies {
        for opening in [
            "cat >> big <<EOF",
            "cat <<EOF >> big",
            "cd . && tee -a big <<'EOF'",
        ] {
            let command = format!("{opening}\n{body}\nEOF\n");
            assert_eq!(predict(&command), [file("big")], "{opening}");
        }
    }
}

#[test]
fn nesting_is_followed_to_a_limit() {
    let pairs = [
        ("( ", " )"),
        ("{ ", "; }"),
        ("echo $(", ")"),
        ("echo \"${X:-$(", ")}\""),
        ("if true; then ", "; fi"),
        ("case x in x) ", ";; esac"),
        ("echo $(( $(", ") ))"),
        ("list=($(", "))"),
    ];
    for (open, close) in pairs {
        let nest = |depth| format!("{}touch inner{}", open.repeat(depth), close.repeat(depth));
        assert_eq!(predict(&nest(15)), [file("inner")], "{open}");
        let deep = format!("touch before\n{}\ntouch after", nest(5_000));
        assert_eq!(predict(&deep), [file("before")], "{open}");
        let unclosed = format!("touch before\n{}", open.repeat(5_000));
        assert_eq!(predict(&unclosed), [file("before")], "{open}");
    }
}

#[test]
fn a_short_command_cannot_multiply_its_cost() {
    let bombs = [
        format!("echo {}", "{a,b}".repeat(60)),
        "echo {1..4000000000}".to_owned(),
        "env ".repeat(50_000),
        "${X:-".repeat(50_000),
        "list=(".repeat(50_000),
        "f() ".repeat(50_000),
        "cat <<E\n$(".repeat(50_000),
        "(".repeat(50_000),
        format!("find {}-delete", "! \\( ".repeat(20_000)),
        "xargs ".repeat(50_000),
        format!(
            "{}x{}",
            "echo $(printf '%s%s%s%s%s%s ' {1..99}".repeat(20),
            ")".repeat(20)
        ),
        format!(
            "echo {} | xargs -I x make {}",
            "y".repeat(50_000),
            "x".repeat(50_000)
        ),
        format!("echo {}", "{".repeat(20_000)),
        "again() { again; again; }; again".to_owned(),
        format!(
            "{}:{}",
            "for i in 1 2 3 4; do ".repeat(30),
            "; done".repeat(30)
        ),
        format!(
            "{}:{}",
            "for i in x$i$i$i$i; do ".repeat(30),
            "; done".repeat(30)
        ),
        format!(
            "for i in {{1..9999}}; do sh -c '{}'; done",
            ":;".repeat(9999)
        ),
        format!("cat <<{0}\n{0}", "E".repeat(5000)),
        format!("cat {}\n", "<<E ".repeat(5000)),
    ];
    for bomb in bombs {
        assert_eq!(predict(&format!("touch before\n{bomb}")), [file("before")]);
    }
}
