//! The log: one file for each repository, which every helmroom process appends to.

use std::fmt::{self, Display};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::prelude::*;

use crate::{printable, secrets, temporary};

pub const LEVEL_VARIABLE: &str = "HELMROOM_LOG";
/// A log of this size is renamed to `helmroom.log.1`, in place of the one before it.
const MOST_BYTES: u64 = 1 << 20;
const LONGEST_LINE: usize = 2000;

static FILE: OnceLock<PathBuf> = OnceLock::new();

/// Starts logging at the level that `HELMROOM_LOG` names. Returns that variable's value if it names none.
pub fn start() -> Option<String> {
    let written = std::env::var(LEVEL_VARIABLE).ok().filter(|text| !text.trim().is_empty());
    let level = written.as_ref().and_then(|text| text.trim().parse::<LevelFilter>().ok());
    let clock: fn(&mut Writer) -> fmt::Result =
        |line| write!(line, "{:.3} {}", jiff::Timestamp::now(), std::process::id());
    let lines = tracing_subscriber::fmt::layer().with_timer(clock).with_writer(|| LogFile);
    // Other crates' events are left out, since they quote whole requests.
    let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level.unwrap_or(LevelFilter::INFO));
    // This fails only where a logger is already installed.
    let _ = tracing_subscriber::registry().with(lines).with(ours).try_init();
    written.filter(|_| level.is_none())
}

/// Names the file, once the repository is known. It is opened only when there is a line to write.
pub fn write_to(file: PathBuf) {
    FILE.get_or_init(|| file);
}

/// Logs a failure that the caller goes on without.
pub trait LogFailure<T> {
    /// `doing` completes the words "could not", as in "remove the old log".
    fn or_log(self, doing: &str) -> Option<T>;
}

impl<T, E: Display> LogFailure<T> for Result<T, E> {
    fn or_log(self, doing: &str) -> Option<T> {
        self.inspect_err(|error| tracing::warn!(target: "helmroom", "could not {doing}: {error}")).ok()
    }
}

/// Takes one whole event in each write.
struct LogFile;

impl Write for LogFile {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        if let Some(path) = FILE.get() {
            // A log that cannot be written has nowhere to say so, and must not fail the work.
            let _ = append(path, &safe_line(&String::from_utf8_lossy(event)));
        }
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Keeps only an event's first line, since later ones quote the output of other programs.
fn safe_line(event: &str) -> String {
    let first = secrets::redact(event.lines().next().unwrap_or_default());
    printable::line(&first).chars().take(LONGEST_LINE).chain(['\n']).collect()
}

fn append(path: &Path, line: &str) -> io::Result<()> {
    // Only the last folder is made, so that the log never brings back a deleted repository.
    if let Some(folder) = path.parent().filter(|folder| !folder.exists()) {
        fs::create_dir(folder)?;
    }
    let mut file = File::options().append(true).create(true).mode(temporary::PRIVATE).open(path)?;
    file.write_all(line.as_bytes())?;
    let written = file.metadata()?;
    // The lock and the comparison keep two processes from renaming one after the other.
    if written.len() >= MOST_BYTES && file.try_lock().is_ok() && path.metadata()?.ino() == written.ino() {
        fs::rename(path, path.with_added_extension("1"))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_log_replaces_the_one_before_it() {
        let folder = tempfile::tempdir().unwrap();
        let (path, filler) = (folder.path().join("store/helmroom.log"), "x".repeat(100_000));
        for number in 0..35 {
            append(&path, &format!("{number} {filler}\n")).unwrap();
        }
        let first_word = |path: &Path| fs::read_to_string(path).unwrap()[..2].to_owned();
        assert_eq!(first_word(&path.with_added_extension("1")), "22");
        assert_eq!(first_word(&path), "33");
        assert_eq!(path.parent().unwrap().read_dir().unwrap().count(), 2);
    }

    #[test]
    fn an_event_is_one_printable_line_without_credentials() {
        assert_eq!(
            safe_line("failed: TOKEN=abc \x1b[2J\nthe check's output\n"),
            "failed: TOKEN=[hidden] ␛[2J\n"
        );
    }
}
