//! One launch: choose a generation under the mutex, lease it, and `exec` it.

use std::error::Error;
use std::ffi::{CStr, CString, OsStr, OsString, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fmt, fs, io, thread};

use nix::errno::Errno;
use nix::unistd::execve;

use crate::lock::{self, Mutex};
use crate::{Admission, GenerationId, Layout, Lease, Pointer, Product, Scrutiny, Ticket};

/// How long a launch waits for a running activation.
const PATIENCE: Duration = Duration::from_secs(2);

/// Becomes the product's active generation, or the program beside this one if none is installed.
///
/// When admission is closed or that generation is damaged, it becomes whichever copy will start and
/// says so in the [`Ticket`], so that the program can explain and repair. It returns only if no
/// copy starts.
pub fn launch(
    product: &Product,
    entry_point: &str,
    arguments: &[OsString],
    scrutiny: Scrutiny,
) -> LaunchError {
    let location = Location::find(product);
    let root = product.root(location.own_root.as_deref()).ok();
    let origin = location.origin(product, root.as_deref());
    let mut launch = Launch {
        product,
        arguments,
        ticket: Ticket {
            entry_point: entry_point.to_owned(),
            admission: Admission::Open,
            root: root.clone(),
            generation: None,
            origin: origin.clone(),
            lease: None,
        },
        refusal: None,
    };

    let layout = root.as_deref().map(Layout::new);
    let pointer = layout
        .as_ref()
        .map(|layout| launch.try_active(layout, scrutiny));
    if let (Some(layout), Some(pointer)) = (&layout, &pointer) {
        for id in pointer.generations() {
            if pointer.active.as_ref() != Some(id) {
                launch.try_spare(layout, id);
            }
        }
    }
    if let Some(origin) = origin {
        (launch.ticket.generation, launch.ticket.lease) = (None, None);
        launch.try_program(&origin.join(file_name(product.program)));
    }
    if let (Some(layout), Some(pointer)) = (&layout, &pointer) {
        for id in layout.list_generations().unwrap_or_default() {
            if !pointer.generations().any(|named| *named == id) {
                launch.ticket.admission = Admission::Damaged;
                launch.try_spare(layout, &id);
            }
        }
    }
    launch.refusal.unwrap_or_else(|| LaunchError {
        path: layout.map_or_else(|| product.program.into(), |layout| layout.pointer()),
        cause: Errno::ENOENT.into(),
    })
}

/// Copies the arguments of a C `main`, for a launcher that skips the start-up work of a Rust `main`.
///
/// # Safety
///
/// `words` must point to `count` pointers to C strings.
#[expect(unsafe_code, reason = "the C library passes raw pointers")]
pub unsafe fn arguments_of_main(count: c_int, words: *const *const c_char) -> Vec<OsString> {
    let arguments = (0..count.unsigned_abs() as usize).map(|index| {
        // SAFETY: The caller has promised that this is a C string.
        let word = unsafe { CStr::from_ptr(*words.add(index)) };
        OsStr::from_bytes(word.to_bytes()).to_owned()
    });
    arguments.collect()
}

/// Replaces this process with another program, for a launcher that has a fallback when [`launch`] fails.
pub fn exec(command: &mut std::process::Command) -> io::Error {
    std::os::unix::process::CommandExt::exec(command)
}

/// Where this launcher is.
struct Location {
    directory: Option<PathBuf>,
    /// The root that it is installed in.
    own_root: Option<PathBuf>,
}

impl Location {
    fn find(product: &Product) -> Self {
        let mut executable = env::current_exe();
        // Linux gives the file itself, macOS the path that it was called by.
        if cfg!(not(target_os = "linux")) {
            executable = executable.and_then(fs::canonicalize);
        }
        let directory = executable
            .ok()
            .and_then(|path| Some(path.parent()?.to_owned()));
        let own_root = directory.as_deref().and_then(|directory| {
            let root = Layout::root_of_launchers(directory)?;
            let is_alone = !directory.join(file_name(product.program)).exists();
            is_alone.then(|| root.to_owned())
        });
        Self {
            directory,
            own_root,
        }
    }

    /// The binaries that this launcher brings to `root`. An installed one that was pointed at
    /// another data home brings its own active generation.
    fn origin(self, product: &Product, root: Option<&Path>) -> Option<PathBuf> {
        match self.own_root.as_deref() {
            None => self.directory,
            Some(own_root) if Some(own_root) == root => None,
            Some(own_root) => {
                let layout = Layout::new(own_root);
                let active = Pointer::read(&layout).ok()??.active?;
                let program = layout.generation(&active).join(product.program);
                Some(program.parent()?.to_owned())
            }
        }
    }
}

fn file_name(program: &str) -> &OsStr {
    Path::new(program).file_name().unwrap_or_default()
}

/// Each `try_` method returns only if its program did not start.
struct Launch<'a> {
    product: &'a Product<'a>,
    arguments: &'a [OsString],
    ticket: Ticket,
    /// The first thing that went wrong, which is the one worth telling.
    refusal: Option<LaunchError>,
}

impl Launch<'_> {
    /// Leaves the verdict in the ticket, and gives the pointer for a look at the other generations.
    fn try_active(&mut self, layout: &Layout, scrutiny: Scrutiny) -> Pointer {
        let mutex = Mutex::share(layout, PATIENCE);
        let pointer = match Pointer::read(layout) {
            Ok(pointer) => pointer.unwrap_or_else(|| {
                // Launchers are installed after the first pointer, so it has been lost.
                if layout.launchers().join(&self.ticket.entry_point).exists() {
                    self.damaged(layout.pointer(), Errno::ENOENT.into());
                }
                Pointer::default()
            }),
            Err(cause) => {
                self.damaged(layout.pointer(), cause);
                Pointer::default()
            }
        };
        if pointer.activating.is_some() {
            self.ticket.admission = Admission::Interrupted;
        }
        let Some(id) = &pointer.active else {
            return pointer;
        };
        match lock::lease(layout, id) {
            Ok(lease) => self.ticket.lease = Some(Lease(lease)),
            Err(cause) => self.damaged(layout.lease(id), cause),
        }
        match mutex {
            Ok(Some(mutex)) => drop(mutex),
            Ok(None) => self.ticket.admission = Admission::Busy,
            Err(cause) => self.damaged(layout.admission(), cause),
        }

        self.ticket.generation = Some(id.clone());
        let program = layout.generation(id).join(self.product.program);
        let cause = match pointer.program.verify(&program, scrutiny) {
            Ok(()) => self.exec(&program),
            Err(cause) => cause,
        };
        self.damaged(program, cause);
        pointer
    }

    fn try_spare(&mut self, layout: &Layout, id: &GenerationId) {
        // A spare serves only to explain and repair. While admission is open, one can only be
        // waiting for the first activation.
        if self.ticket.admission != Admission::Open {
            self.ticket.lease = lock::lease(layout, id).ok().map(Lease);
            self.ticket.generation = Some(id.clone());
            self.try_program(&layout.generation(id).join(self.product.program));
        }
    }

    fn try_program(&mut self, program: &Path) {
        let (path, cause) = (program.to_owned(), self.exec(program));
        self.refusal.get_or_insert(LaunchError { path, cause });
    }

    fn damaged(&mut self, path: PathBuf, cause: io::Error) {
        self.ticket.admission = Admission::Damaged;
        self.refusal.get_or_insert(LaunchError { path, cause });
    }

    /// Not `execvp`, which would hand a damaged program to the shell.
    fn exec(&self, program: &Path) -> io::Error {
        let ticket = self.ticket.variables(self.product);
        let inherited = env::vars_os().filter(|(name, _)| ticket.iter().all(|own| own.0 != *name));
        let environment: Vec<_> = inherited
            .chain(ticket.iter().cloned())
            .map(|(name, value)| c_string(&[&name, "=".as_ref(), &value]))
            .collect();
        let arguments: Vec<_> = std::iter::once(self.ticket.entry_point.as_ref())
            .chain(self.arguments.iter().map(OsString::as_os_str))
            .map(|argument| c_string(&[argument]))
            .collect();
        let program = c_string(&[program.as_os_str()]);

        // A scanner, or a child forked by whoever wrote the file, may have it open for a moment.
        for _ in 0..100 {
            match execve(&program, &arguments, &environment) {
                Err(Errno::ETXTBSY) => thread::sleep(Duration::from_millis(10)),
                Err(errno) => return errno.into(),
            }
        }
        Errno::ETXTBSY.into()
    }
}

fn c_string(parts: &[&OsStr]) -> CString {
    let mut bytes = Vec::with_capacity(parts.iter().map(|part| part.len()).sum::<usize>() + 1);
    for part in parts {
        bytes.extend_from_slice(part.as_bytes());
    }
    CString::new(bytes).expect("arguments, variables and paths come from C strings")
}

/// Why no copy of the program could be started.
#[derive(Debug)]
pub struct LaunchError {
    path: PathBuf,
    cause: io::Error,
}

impl fmt::Display for LaunchError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.path.to_string_lossy().replace(char::is_control, "?");
        write!(formatter, "cannot use `{path}`: {}", self.cause)
    }
}

impl Error for LaunchError {}
