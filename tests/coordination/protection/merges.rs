//! Over seeded pairs of edits, `acc conflicts` finds what `git merge` finds.
//!
//! Each pair has a directory of its own, so that one real merge judges a hundred of them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use acc_tests::Run;
use acc_tests::random::Random;
use acc_tests::stage::Stage;
use fs_err as fs;

const ROUNDS: usize = 10;
const PAIRS_PER_ROUND: usize = 100;

/// Holds the lines of each file in one pair's directory.
type Files = BTreeMap<String, Vec<String>>;

#[derive(Debug)]
struct Pair {
    base: Files,
    /// Each side commits its first version, and leaves its second uncommitted.
    sides: [[Files; 2]; 2],
}

#[test]
fn a_thousand_pairs_of_edits_conflict_where_git_says() {
    let rounds = std::env::var("ACC_TEST_MERGE_ROUNDS").map_or(ROUNDS, |it| it.parse().unwrap());
    let (mut total, mut conflicts, mut false_alarms) = (0, 0, 0);
    for seed in 0..rounds {
        let mut random = Random::new(seed, 0);
        let pairs = (0..PAIRS_PER_ROUND)
            .map(|number| pair(&mut random, number))
            .collect::<Vec<_>>();
        let (by_acc, by_git) = merge_both_ways(&pairs);
        if let Some(&missed) = by_git.difference(&by_acc).next() {
            panic!(
                "seed {seed} has a conflict that was missed: {:?}",
                pairs[missed]
            );
        }
        for &number in by_acc.difference(&by_git) {
            println!("seed {seed} has a false alarm: {:?}", pairs[number]);
            false_alarms += 1;
        }
        total += pairs.len();
        conflicts += by_git.len();
    }
    println!(
        "{total} pairs, {conflicts} with a conflict, none missed, {false_alarms} false alarms"
    );
    assert!(false_alarms * 100 <= total);
    assert!((total / 4..total * 3 / 4).contains(&conflicts));
}

/// Returns the numbers of the pairs in which `acc` finds a conflict, and of those in which git does.
fn merge_both_ways(pairs: &[Pair]) -> (BTreeSet<usize>, BTreeSet<usize>) {
    let stage = Stage::with_files(&[(".gitattributes", "*.auto text=auto\n")]);
    write(&stage.project(), pairs.iter().map(|pair| &pair.base));
    let commit = "git add -A; git commit -qm work --allow-empty";
    shell(
        &stage,
        &stage.project(),
        &format!("{commit}; git worktree add -q ../one; git worktree add -q ../two"),
    );
    let roots = ["one", "two"].map(|name| stage.project().with_file_name(name));
    for (side, root) in roots.iter().enumerate() {
        write(root, pairs.iter().map(|pair| &pair.sides[side][0]));
        shell(&stage, root, commit);
        write(root, pairs.iter().map(|pair| &pair.sides[side][1]));
        let (name, cwd) = (format!("side{side}"), root.to_str().unwrap());
        stage
            .acc(["attach", "--participant", &name, "--cwd", cwd])
            .success();
    }
    let listed = stage.acc(["conflicts", "--json"]).data();
    let by_acc = listed["conflicts"].as_array().unwrap().iter();
    let by_acc = by_acc.map(|conflict| number_in(conflict["path"].as_str().unwrap()));

    shell(&stage, &roots[1], commit);
    let merge = format!("{commit}; git merge two >&2 || :; git diff --name-only --diff-filter=U");
    let unmerged = shell(&stage, &roots[0], &merge);
    (by_acc.collect(), unmerged.lines().map(number_in).collect())
}

fn shell(stage: &Stage, directory: &Path, script: &str) -> String {
    let output = stage
        .command("sh")
        .args(["-ec", script])
        .current_dir(directory)
        .run();
    output.success().stdout
}

fn number_in(path: &str) -> usize {
    path.split('/').nth(1).unwrap().parse().unwrap()
}

fn write<'a>(root: &Path, versions: impl Iterator<Item = &'a Files>) {
    let top = root.join("pairs");
    if top.exists() {
        fs::remove_dir_all(&top).unwrap();
    }
    for (number, files) in versions.enumerate() {
        for (name, lines) in files {
            let file = top.join(number.to_string()).join(name);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, lines.concat()).unwrap();
        }
    }
}

/// Makes the lines of one pair. They are unlike any other pair's, so that no rename leads from one to another.
struct Style {
    number: usize,
    /// The fewer different lines there are, the more often each is repeated.
    variety: usize,
    ending: &'static str,
    file: &'static str,
}

impl Style {
    fn lines(&self, random: &mut Random, count: usize) -> Vec<String> {
        let words = (0..count).map(|_| random.below(self.variety));
        words
            .map(|word| format!("{}: line {word}{}", self.number, self.ending))
            .collect()
    }
}

fn pair(random: &mut Random, number: usize) -> Pair {
    let style = Style {
        number,
        variety: random.pick(&[2, 3, 5, 10, 1000, 1000]),
        ending: random.pick(&["\n", "\n", "\n", "\n", "\n", "\n", "\r\n", "\r\n", "\0\n"]),
        file: random.pick(&["dir/file", "dir/file", "dir/file.auto"]),
    };
    let length = random.pick(&[1, 4, 8, 12, 20, 20, 40, 200]);
    let mut base = Files::from([("kept".to_owned(), vec![format!("{number} is kept\n")])]);
    base.insert(style.file.to_owned(), style.lines(random, length));
    let mut sides = Vec::<[Files; 2]>::new();
    for _ in 0..2 {
        // The second side sometimes makes the same edits as the first, and then perhaps more.
        let mut committed = match sides.first() {
            Some(first) if random.one_in(6) => first[1].clone(),
            _ => base.clone(),
        };
        let counts = random.pick(&[
            (1, 0),
            (0, 1),
            (1, 0),
            (0, 1),
            (1, 1),
            (2, 1),
            (0, 3),
            (0, 0),
        ]);
        for _ in 0..counts.0 {
            edit(random, &style, &mut committed);
        }
        let mut current = committed.clone();
        for _ in 0..counts.1 {
            edit(random, &style, &mut current);
        }
        sides.push([committed, current]);
    }
    let sides = sides.try_into().unwrap();
    Pair { base, sides }
}

fn edit(random: &mut Random, style: &Style, files: &mut Files) {
    let names = files
        .keys()
        .filter(|name| *name != "kept")
        .cloned()
        .collect::<Vec<_>>();
    let choice = if names.is_empty() {
        0
    } else {
        random.below(20)
    };
    let new_name = random.pick(&[
        "dir/new",
        "new",
        "new/inner",
        "moved/file",
        "dir/file/inner",
    ]);
    let is_free = !names
        .iter()
        .any(|name| Path::new(name).starts_with(new_name) || Path::new(new_name).starts_with(name));
    if choice < 3 {
        if is_free {
            let count = random.below(6);
            files.insert(new_name.to_owned(), style.lines(random, count));
        }
        return;
    }
    let name = &names[random.below(names.len())];
    let mut lines = files.remove(name).unwrap();
    match choice {
        3 => return,
        4 | 5 if is_free => return drop(files.insert(new_name.to_owned(), lines)),
        6 => return drop(files.insert(format!("{name}/inner"), lines)),
        7 => drop(lines.last_mut().map(String::pop)),
        8 => {
            lines = lines
                .iter()
                .map(|line| line.replace('\r', "").replace('\n', "\r\n"))
                .collect();
        }
        _ => {
            // Edits keep near the middle or the end, so that many touch or just miss each other.
            let near = random.pick(&[lines.len() / 2, lines.len() / 2, lines.len()]);
            let start = (near + random.below(8)).saturating_sub(4).min(lines.len());
            let end = (start + random.below(3)).min(lines.len());
            let count = random.below(4);
            lines.splice(start..end, style.lines(random, count));
        }
    }
    files.insert(name.clone(), lines);
}
