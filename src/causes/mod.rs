//! The catalogue: a folder a family, and a file a cause. `remedies` and `messages` hold what several causes share.

pub mod messages;
mod prelude;
pub mod registry;
pub mod remedies;

mod application;
mod containers;
pub mod driver;
mod environment;
mod frameworks;
mod limits;
mod loader;
mod performance;
mod toolchain;
mod windows;
mod wsl;

pub use application::shortage::FIGURES as MEMORY_FIGURES;
pub use registry::{FAMILIES, claims, find, get, why_not};
pub use remedies::variables::prepend_for_the_program;
