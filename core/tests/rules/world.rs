//! Provides a workspace in a scratch directory, with a clock that only the test moves.

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::time::Duration;

use acc_core::hooks::{
    Abilities, Audience, Client, ClientLimits, Hook, HookCall, HookEvent, Reply,
};
use acc_core::id::Credentials;
use acc_core::{Environment, Host, Timestamp, Workspace, World};
use acc_platform::process::Process;
use tempfile::TempDir;

pub(crate) struct Scratch {
    directory: TempDir,
    environment: Environment,
    milliseconds: Cell<u64>,
    state: Cell<u64>,
    /// The project, in which hooks run, is the directory with this name.
    pub(crate) project_name: Cell<&'static str>,
    /// The hooked client says that its process serves many sessions.
    pub(crate) is_shared: bool,
    /// The hooked client says that it runs one prompt and exits.
    pub(crate) is_one_shot: Cell<bool>,
    /// The hooked client sends this payload.
    pub(crate) payload: RefCell<String>,
}

impl Scratch {
    pub(crate) fn new(seed: u64) -> Self {
        // Syncing a real disk would take most of these tests' time.
        let directory = tempfile::tempdir_in("/dev/shm")
            .or_else(|_| tempfile::tempdir())
            .unwrap();
        std::fs::create_dir(directory.path().join("project")).unwrap();
        Self {
            directory,
            environment: Environment::default(),
            milliseconds: Cell::new(1_800_000_000_000),
            state: Cell::new(seed),
            project_name: Cell::new("project"),
            is_shared: false,
            is_one_shot: Cell::new(false),
            payload: RefCell::default(),
        }
    }

    pub(crate) fn host(&self) -> Host<'_> {
        Host::isolated(self.directory.path(), &self.environment, self)
    }

    pub(crate) fn project(&self) -> PathBuf {
        self.directory.path().join(self.project_name.get())
    }

    pub(crate) fn workspace(&self) -> Workspace {
        Workspace::discover(&self.project(), None, &self.environment).unwrap()
    }

    pub(crate) fn pass(&self, seconds: i64) {
        self.milliseconds
            .set(self.milliseconds.get().strict_add_signed(seconds * 1000));
    }

    /// Returns a number below `bound`, from the `SplitMix64` generator.
    pub(crate) fn below(&self, bound: usize) -> usize {
        self.state
            .set(self.state.get().wrapping_add(0x9e37_79b9_7f4a_7c15));
        let mix =
            |value: u64, shift: u32, factor: u64| (value ^ (value >> shift)).wrapping_mul(factor);
        let value = mix(
            mix(
                mix(self.state.get(), 30, 0xbf58_476d_1ce4_e5b9),
                27,
                0x94d0_49bb_1331_11eb,
            ),
            31,
            1,
        );
        usize::try_from(value).unwrap() % bound
    }

    pub(crate) fn pick<'a, T>(&self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }

    /// Calls one hook as a fully certified client that runs in this process.
    pub(crate) fn hook(&self, host: &Host<'_>, session: &str, event: HookEvent) -> Option<Reply> {
        let audience = if matches!(event, HookEvent::Stop { .. }) {
            Audience::Nobody
        } else {
            Audience::MainAgent
        };
        self.hook_for(audience, host, session, event)
    }

    /// Calls a hook whose context goes to `audience`.
    pub(crate) fn hook_for(
        &self,
        audience: Audience,
        host: &Host<'_>,
        session: &str,
        event: HookEvent,
    ) -> Option<Reply> {
        let replied = RefCell::new(None);
        let abilities = Abilities {
            next_turn: true,
            safe_point: true,
            before_write: true,
            session_end: true,
            live_push: true,
            takes_tickets: true,
        };
        let process = Process::find(std::process::id()).unwrap().identity();
        let follow_up = host.hook(&HookCall {
            hook: &Hook {
                client_session: session.to_owned(),
                cwd: self.project(),
                event,
                audience,
            },
            kind: ClientLimits {
                id: "client",
                context_limit: CONTEXT_LIMIT,
            },
            payload: self.payload.borrow().as_bytes(),
            client: &|| Client {
                process: process.clone(),
                is_shared: self.is_shared,
                is_one_shot: self.is_one_shot.get(),
                reports_compaction: false,
                idle_sign: None,
                version: None,
                abilities,
            },
            reply: &|reply| {
                assert_eq!(replied.replace(Some(reply.clone())), None);
                Ok(())
            },
            warn: &|warning| panic!("{warning}"),
            show: &|_| (),
        });
        host.record_postponed_heartbeat(&follow_up.unwrap())
            .unwrap();
        replied.into_inner()
    }

    /// Returns the context of a turn, and the credentials in its owner line.
    pub(crate) fn turn(&self, host: &Host<'_>, session: &str) -> (String, Credentials) {
        let Some(Reply::Context(text)) = self.hook(host, session, HookEvent::BeforeTurn) else {
            panic!("a turn always has context");
        };
        let words: Vec<_> = text.split_whitespace().collect();
        let pair = Credentials::parse(words[4], words[6]).unwrap();
        (text, pair)
    }
}

pub(crate) const CONTEXT_LIMIT: usize = 2000;

impl World for Scratch {
    fn now(&self) -> Timestamp {
        Timestamp::EPOCH + Duration::from_millis(self.milliseconds.get())
    }

    fn random(&self) -> [u8; 16] {
        std::array::from_fn(|_| u8::try_from(self.below(256)).unwrap())
    }
}
