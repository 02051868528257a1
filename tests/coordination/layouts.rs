//! Over random layouts of repositories, `claim`, the guard and `status` agree with a model in which
//! every file has one name, and the advice of every refusal works.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use acc_tests::stage::Stage;

use crate::names::{Agent, config, repository, submodule};

const SEEDS: u64 = 6;
const STEPS: usize = 40;

struct Random(u64, u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.1 += 1;
        let mut hasher = DefaultHasher::new();
        (self.0, self.1).hash(&mut hasher);
        usize::try_from(hasher.finish()).unwrap() % bound
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

/// Pairs a path that leads to a checkout with the model's name for it, which is the path of its main
/// worktree. Both are relative to the layout's top, which is a plain directory.
type Checkout = (&'static str, &'static str);

/// Describes a claim in the model's names.
#[derive(Debug)]
struct Claim {
    holder: usize,
    path: PathBuf,
    is_tree: bool,
}

impl Claim {
    fn overlaps(&self, path: &Path, is_tree: bool) -> bool {
        self.path == path
            || (self.is_tree && path.starts_with(&self.path))
            || (is_tree && self.path.starts_with(path))
    }
}

struct Layout<'a> {
    stage: &'a Stage,
    top: String,
    checkouts: Vec<Checkout>,
    /// Each checkout has the agent with the same index.
    agents: Vec<Agent<'a>>,
    claims: Vec<Claim>,
}

impl<'a> Layout<'a> {
    fn new(stage: &'a Stage, random: &mut Random) -> Self {
        repository(stage, "top/app");
        repository(stage, "top/other");
        match random.below(2) {
            0 => repository(stage, "top/app/vendor/lib"),
            _ => submodule(stage, "top/app", "vendor/lib"),
        }
        let mains = ["app", "app/vendor/lib", "other"];
        let mut checkouts = Vec::from(mains.map(|main| (main, main)));
        for worktree in [
            (random.pick(&["app-tree", "app/.claude/w"]), "app"),
            (
                random.pick(&["lib-tree", "other/lib-tree"]),
                "app/vendor/lib",
            ),
        ] {
            let path = stage.home().join("top").join(worktree.0);
            let main = format!("../top/{}", worktree.1);
            stage.git(&["-C", &main, "worktree", "add", "-q", path.to_str().unwrap()]);
            checkouts.push(worktree);
        }
        let linked = random.pick(&checkouts);
        symlink(linked.0, stage.home().join("top/link")).unwrap();
        checkouts.extend([("link", linked.1), ("", "")]);
        for directory in ["", "app", "app/vendor/lib", "other"] {
            if random.below(3) == 0 {
                config(
                    stage,
                    &format!("top/{directory}"),
                    random.pick(&["one", "two"]),
                );
            }
        }
        let mut agents = Vec::new();
        for (index, (path, _)) in checkouts.iter().enumerate() {
            agents.push(Agent::new(
                stage,
                &index.to_string(),
                &format!("top/{path}"),
            ));
        }
        let (top, claims) = ("top".to_owned(), Vec::new());
        Self {
            stage,
            top,
            checkouts,
            agents,
            claims,
        }
    }

    /// Returns one way in which `agent` can write a path, and the model's name for that path.
    fn spell(&self, agent: usize, inner: &str, random: &mut Random) -> (PathBuf, PathBuf) {
        let (path, name) = random.pick(&self.checkouts);
        let (path, name) = (Path::new(path).join(inner), Path::new(name).join(inner));
        match path.strip_prefix(self.checkouts[agent].0) {
            Ok(relative) if random.below(4) > 0 => (Path::new(".").join(relative), name),
            _ => (self.stage.home().join(&self.top).join(path), name),
        }
    }

    /// Checks that `refusal` is empty exactly if no other agent's claim is in the way.
    fn check_refusal(&self, agent: usize, name: &Path, is_tree: bool, refusal: &str) -> bool {
        let mut rivals: Vec<_> = self.claims.iter().collect();
        rivals.retain(|claim| claim.holder != agent && claim.overlaps(name, is_tree));
        let context = format!(
            "{agent} at {} in {:?}: {refusal}",
            name.display(),
            self.checkouts
        );
        assert_eq!(
            rivals.is_empty(),
            refusal.is_empty(),
            "{context} {:?}",
            self.claims
        );
        if refusal.is_empty() {
            return true;
        }
        let mut holders = rivals.iter().map(|claim| claim.holder);
        let holder = holders.find(|holder| refusal.contains(&format!("holder {holder}")));
        self.agents[agent].follow_advice(refusal, &self.agents[holder.expect(&context)]);
        false
    }

    fn claim(&mut self, agent: usize, random: &mut Random) {
        let inner = random.pick(&["a.rs", "a.rs", "a.rs", "b.rs", "vendor", ".claude", ""]);
        let is_tree = !inner.contains(".rs");
        let (path, name) = self.spell(agent, inner, random);
        let path = if is_tree { path.join("**") } else { path };
        let (resource, reason) = (
            format!("file:{}", path.display()),
            format!("holder {agent}"),
        );
        let terms = ["--enforcement", "guarded", "--reason", &reason];
        let claimant = &self.agents[agent];
        let mut output = claimant.run(&[&["claim", "--resource", &resource], &terms[..]].concat());
        if inner.is_empty() && output.stderr.contains("is a worktree") {
            let (_, advice) = output.stderr.split_once("`--resource '").unwrap();
            let (advised, _) = advice.split_once('\'').unwrap();
            output = claimant.run(&[&["claim", "--resource", advised], &terms[..]].concat());
        }
        if self.check_refusal(agent, &name, is_tree, &output.stderr) {
            self.claims.push(Claim {
                holder: agent,
                path: name,
                is_tree,
            });
        }
    }

    fn write(&self, agent: usize, random: &mut Random) {
        let (path, name) = self.spell(agent, random.pick(&["a.rs", "b.rs"]), random);
        self.check_refusal(agent, &name, false, &self.agents[agent].client.write(path));
    }

    /// Every claim on the agent's files is listed, under a resource that means the same to that agent.
    fn check_status(&self, agent: usize) {
        let (top, own) = (
            self.stage.home().join(&self.top),
            Path::new(self.checkouts[agent].1),
        );
        let mut listed = Vec::new();
        for row in self.agents[agent].status()["claims"].as_array().unwrap() {
            let path = &row["resource"].as_str().unwrap()["file:".len()..];
            let path = top.join(own).join(path.trim_end_matches('*'));
            listed.push((path, row["reason"].as_str().unwrap().to_owned()));
        }
        let row_of = |claim: &Claim| (top.join(&claim.path), format!("holder {}", claim.holder));
        for claim in &self.claims {
            let is_missing = claim.overlaps(own, true) && !listed.contains(&row_of(claim));
            assert!(!is_missing, "{agent} misses {claim:?} in {listed:?}");
        }
        for row in &listed {
            assert!(
                self.claims.iter().any(|claim| row_of(claim) == *row),
                "{agent} sees {row:?}"
            );
        }
    }

    fn rename(&mut self) {
        let old = self.stage.home().join(&self.top);
        self.top.push('x');
        let new = self.stage.home().join(&self.top);
        std::fs::rename(old, &new).unwrap();
        // Git itself loses its linked worktrees until they are repaired.
        for (path, main) in &self.checkouts[3..5] {
            let (path, main) = (new.join(path), new.join(main));
            let (path, main) = (path.to_str().unwrap(), main.to_str().unwrap());
            self.stage.git(&["-C", main, "worktree", "repair", path]);
        }
        for (agent, (path, _)) in self.agents.iter_mut().zip(&self.checkouts) {
            agent.client.cwd = new.join(path);
        }
    }
}

#[test]
fn claim_the_guard_and_status_agree_in_any_layout() {
    for seed in 0..SEEDS {
        println!("seed {seed}");
        let (stage, random) = (Stage::new(), &mut Random(seed, 0));
        let mut layout = Layout::new(&stage, random);
        for _ in 0..STEPS {
            let agent = random.below(layout.agents.len());
            match random.below(16) {
                0..6 => layout.claim(agent, random),
                6..10 => layout.write(agent, random),
                10..13 => layout.check_status(agent),
                13 => layout.rename(),
                _ => {
                    layout.agents[agent].run(&["release", "--all"]).success();
                    layout.claims.retain(|claim| claim.holder != agent);
                }
            }
        }
    }
}
