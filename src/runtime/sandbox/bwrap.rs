//! Builds the command line for bubblewrap.

use std::path::Path;

use super::mounts::{Kind, Mount};
use super::text;

/// A new session keeps the sandbox from typing into the terminal that it was started on.
const ISOLATION: &str = "--die-with-parent --new-session --unshare-pid --unshare-ipc --cap-drop ALL \
                         --ro-bind / / --dev /dev --proc /proc";

/// Returns the arguments that go before the command.
pub fn arguments(mounts: &[Mount], folder: &Path, has_network: bool) -> Vec<String> {
    let mut argv: Vec<String> =
        ["bwrap"].into_iter().chain(ISOLATION.split_whitespace()).map(str::to_owned).collect();
    if !has_network {
        argv.push("--unshare-net".to_owned());
    }
    for Mount { at, kind } in mounts {
        match kind {
            Kind::Scratch | Kind::Sealed => argv.extend(["--tmpfs".to_owned(), text(at)]),
            Kind::Read(source) => argv.extend(["--ro-bind".to_owned(), text(source), text(at)]),
            Kind::Write(source) => argv.extend(["--bind".to_owned(), text(source), text(at)]),
        }
    }
    let sealed = mounts.iter().filter(|mount| mount.kind == Kind::Sealed);
    argv.extend(sealed.flat_map(|mount| ["--remount-ro".to_owned(), text(&mount.at)]));
    argv.extend(["--chdir".to_owned(), text(folder), "--".to_owned()]);
    argv
}

/// Returns arguments with which bubblewrap succeeds only if every kind of isolation works here.
pub fn trial() -> Vec<String> {
    arguments(&[], Path::new("/"), false).into_iter().skip(1).chain(["true".to_owned()]).collect()
}
