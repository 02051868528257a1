//! What happens at each moment of a hooked client session.

mod event;

pub use event::{Abilities, Audience, Client, ClientKind, Event, Hook, Reply, Target, Tool};
