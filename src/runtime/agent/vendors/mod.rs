//! The programs that `agent` can name. Each has one file here, which defines its `PROFILE`, and one row
//! in the table in `config/vendor.rs`.

mod claude;
mod claude_failures;
mod codex;
mod codex_failures;
pub(super) mod gemini;
mod messages;
mod opencode;
pub(super) mod qwen;

use super::adapter::Protocol;
use super::environment::Environment;
use super::{Assignment, Login};
use crate::config::{Vendor, with_vendors};
use crate::runtime::launch::ProgramPath;

/// All that helmroom knows of one vendor's program.
pub(super) struct Profile {
    /// The name is the one that users see.
    pub name: &'static str,
    pub executable: &'static str,
    pub install_command: &'static str,
    /// This argument, followed by a session's id, resumes the session.
    pub resume_argument: &'static str,
    /// The program refuses these options on a terminal.
    pub unattended_options: &'static [&'static str],
    pub login: fn(Environment) -> Login,
    /// With these arguments the program fails unless it is logged in.
    pub login_check: Option<&'static [&'static str]>,
    /// Returns the paths of its settings, login and sessions. The first is the folder of `settings_files`.
    pub state_paths: fn(Environment) -> Vec<ProgramPath>,
    /// These files may name another provider. A name that starts with `*` stands for all that end so.
    pub settings_files: &'static [&'static str],
    /// These variables hold its credentials and its provider's address.
    pub variables: &'static [&'static str],
    /// The variables that start so are its settings, which a container must be given.
    pub setting_prefixes: &'static [&'static str],
    pub hosts: &'static [&'static str],
    /// A program that reads files through its shell cannot be kept from running commands.
    pub reads_through_shell: bool,
    pub protocol: fn(&Assignment) -> Box<dyn Protocol>,
}

macro_rules! define_profile_of {
    ($($variant:ident: $name:ident $aliases:tt,)*) => {
        pub(super) fn profile_of(vendor: Vendor) -> &'static Profile {
            match vendor {
                $(Vendor::$variant => &$name::PROFILE,)*
            }
        }
    };
}
with_vendors!(define_profile_of);
