//! Counts the tokens that a model reads and writes to take part, with `acc` and with hcom.
//! `tests/bench/run tokens` starts it.
//!
//! Every text is what a real hook or command printed, checked for the result of its work.
//! A missed target is a cell of the table.
#![expect(
    clippy::unwrap_used,
    clippy::print_stdout,
    clippy::print_stderr,
    reason = "a panic is how it fails, and it has no printer"
)]

mod acc;
mod hcom;

use std::env;
use std::fmt::Write;

use acc_tests::TestContext;
use acc_tests::stage::Stage;
use tiktoken_rs::o200k_base_singleton;

const QUESTION: &str = "Is parse() final?";
const ANSWER: &str = "Yes";
const TURNS: usize = 30;
const EXCHANGES: usize = 5;
const MARKERS: [&str; 2] = ["<!-- tokens -->\n", "<!-- end of tokens -->\n"];

/// Two sessions of one tool. Each step returns the texts that it adds to their models' contexts.
trait Tool {
    fn machine(&self) -> &TestContext;
    /// Starts one of the two sessions. The second finds the first at work.
    fn start(&mut self, session: usize) -> Vec<String>;
    /// Takes a turn in which nothing is sent.
    fn turn(&mut self, session: usize) -> Vec<String>;
    /// Has the first session ask and the second answer. Each of them takes one turn.
    fn exchange(&mut self) -> Vec<String>;
}

/// Holds the most that each kind of work has cost, and the cost of all of it.
#[derive(Default)]
struct Costs {
    start: usize,
    quiet_turn: usize,
    exchange: usize,
    total: usize,
}

fn main() {
    let stage = Stage::new();
    let ours = measure(&mut acc::Acc::install(&stage));
    let theirs = measure(&mut hcom::Hcom::new());
    let whole = format!("two sessions, {TURNS} turns each, {EXCHANGES} such exchanges");
    let rows = [
        (
            "what a session must read to take part (start context and skill)",
            theirs.start,
            ours.start,
            400,
            "",
        ),
        (
            "a turn with a peer and no news",
            theirs.quiet_turn,
            ours.quiet_turn,
            0,
            "",
        ),
        (
            "a short question and its answer: two commands, their output and two deliveries",
            theirs.exchange,
            ours.exchange,
            110,
            "",
        ),
        (
            &whole,
            theirs.total,
            ours.total,
            theirs.total / 2,
            " (0.5× hcom)",
        ),
    ];
    let mut table = "| Tokens (o200k) | hcom | acc | Target |\n|---|---|---|---|\n".to_owned();
    for (work, theirs, ours, target, basis) in rows {
        let verdict = if ours <= target { "met" } else { "**missed**" };
        writeln!(
            table,
            "| {work} | {theirs} | {ours} | {target}{basis}: {verdict} |"
        )
        .unwrap();
    }
    println!("{table}");
    if let Some(page) = env::var_os("ACC_BENCH_PAGE") {
        acc_tests::files::replace_between(page.as_ref(), MARKERS, &table);
    }
}

fn measure(tool: &mut dyn Tool) -> Costs {
    let mut costs = Costs::default();
    for session in 0..2 {
        let texts = tool.start(session);
        let tokens = count(tool.machine(), &texts);
        costs.start = costs.start.max(tokens);
        costs.total += tokens;
    }
    for turn in 0..TURNS {
        if turn % (TURNS / EXCHANGES) == 1 {
            let texts = tool.exchange();
            let tokens = count(tool.machine(), &texts);
            costs.exchange = costs.exchange.max(tokens);
            costs.total += tokens;
            continue;
        }
        for session in 0..2 {
            let texts = tool.turn(session);
            let tokens = count(tool.machine(), &texts);
            // The first turn has news: the first session learns of the second.
            if turn > 0 {
                costs.quiet_turn = costs.quiet_turn.max(tokens);
            }
            costs.total += tokens;
        }
    }
    costs
}

/// Counts texts as they would be in the home `/home/alice`. With `--show` it also prints them.
fn count(machine: &TestContext, texts: &[String]) -> usize {
    let mut total = 0;
    for text in texts {
        let text = text.replace(machine.home().to_str().unwrap(), "/home/alice");
        let tokens = o200k_base_singleton().encode_ordinary(text.trim()).len();
        if tokens > 0 && env::var_os("ACC_BENCH_SHOW").is_some() {
            eprintln!("[{tokens}] {}", text.trim());
        }
        total += tokens;
    }
    total
}
