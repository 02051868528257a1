//! Takes times. Contenders run in turn, so that whatever else the machine does slows them alike.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use acc_tests::Output;
use fs_err as fs;
use nix::fcntl::{PosixFadviseAdvice, posix_fadvise};

/// One round of one contender: it prepares, times one thing, and checks the result.
pub(crate) type Contender<'a> = &'a mut dyn FnMut(&mut Series);

/// The times of one contender.
#[derive(Debug, Clone, Default)]
pub(crate) struct Series {
    times: Vec<Duration>,
    /// Peak resident memory in bytes, where it was read.
    pub(crate) memory: Option<u32>,
    is_warming_up: bool,
}

/// Runs each contender once to warm the caches and read its memory, and then `rounds` times.
pub(crate) fn race<const N: usize>(rounds: usize, contenders: [Contender<'_>; N]) -> [Series; N] {
    let mut all = contenders.map(|contender| (contender, Series::default()));
    for round in 0..=rounds {
        // Nobody always goes first.
        for index in (0..N).map(|place| (place + round) % N) {
            let (contender, series) = &mut all[index];
            series.is_warming_up = round == 0;
            contender(series);
        }
    }
    all.map(|(_, series)| series)
}

impl Series {
    /// Times a process from before its start to after its exit, which must be a success.
    #[track_caller]
    pub(crate) fn run(&mut self, command: &mut Command, input: &str) -> Output {
        if self.is_warming_up {
            return self.weigh(command, input);
        }
        Output::from(self.time(|| finish(command, input))).success()
    }

    pub(crate) fn time<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let result = work();
        self.record(started.elapsed());
        result
    }

    /// Adds a time that was taken some other way.
    pub(crate) fn record(&mut self, time: Duration) {
        if !self.is_warming_up {
            self.times.push(time);
        }
    }

    /// The kernel counts a parent's memory towards its child's peak, so a small program is the parent.
    #[track_caller]
    fn weigh(&mut self, command: &Command, input: &str) -> Output {
        let file = tempfile::NamedTempFile::new().unwrap();
        let variables = command.get_envs();
        let mut weighed = Command::new(crate::peer("time"));
        weighed
            .args(["--format=%M", "--output"])
            .arg(file.path())
            .arg(command.get_program())
            .args(command.get_args())
            .env_clear()
            .envs(variables.filter_map(|(name, value)| Some((name, value?))))
            .current_dir(command.get_current_dir().unwrap());
        let output = Output::from(finish(&mut weighed, input)).success();
        self.memory = Some(bytes(&fs::read_to_string(file.path()).unwrap()));
        output
    }

    /// Reads the most memory that a process has used so far.
    pub(crate) fn weigh_running(&mut self, pid: u32) {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        self.memory = Some(bytes(peak.unwrap().trim_end_matches("kB")));
    }

    /// How much longer each round took than the same round of `base`.
    pub(crate) fn less(&self, base: &Self) -> Self {
        let rounds = self.times.iter().zip(&base.times);
        let times = rounds.map(|(time, base)| time.saturating_sub(*base));
        Self {
            times: times.collect(),
            ..Self::default()
        }
    }

    pub(crate) fn median(&self) -> Duration {
        self.percentile(50)
    }

    /// By nearest rank, so the 99th of fewer than 100 rounds is the slowest.
    pub(crate) fn percentile(&self, rank: usize) -> Duration {
        let mut times = self.times.clone();
        times.sort();
        times[(times.len() * rank).div_ceil(100) - 1]
    }

    /// This median as a multiple of that of `other`.
    pub(crate) fn ratio(&self, other: &Self) -> f64 {
        self.median().div_duration_f64(other.median())
    }

    pub(crate) fn rounds(&self) -> usize {
        self.times.len()
    }
}

/// Drops a file from the page cache. A program that has just been written lies there in large
/// pieces, and starts sooner than it ever will again.
pub(crate) fn forget(path: &Path) {
    let file = fs::File::open(path).unwrap();
    file.sync_all().unwrap();
    posix_fadvise(&file, 0, 0, PosixFadviseAdvice::POSIX_FADV_DONTNEED).unwrap();
}

fn bytes(kibibytes: &str) -> u32 {
    kibibytes.trim().parse::<u32>().unwrap() * 1024
}

/// Unlike `Run::run_with` it starts no thread, which would be part of the time.
fn finish(command: &mut Command, input: &str) -> std::process::Output {
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    if !input.is_empty() {
        command.stdin(Stdio::piped());
    }
    let mut child = command.spawn().unwrap();
    if let Some(mut stdin) = child.stdin.take() {
        stdin.write_all(input.as_bytes()).unwrap();
    }
    child.wait_with_output().unwrap()
}
