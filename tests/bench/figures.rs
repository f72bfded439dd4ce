//! Samples, what the kernel says of a process, and the tables that they are printed in.

use std::fs;
use std::time::Duration;

pub struct Samples(Vec<Duration>);

impl FromIterator<Duration> for Samples {
    fn from_iter<I: IntoIterator<Item = Duration>>(samples: I) -> Self {
        let mut samples = Vec::from_iter(samples);
        samples.sort();
        Self(samples)
    }
}

impl Samples {
    pub fn take(count: usize, sample: impl FnMut(usize) -> Duration) -> Self {
        (0..count).map(sample).collect()
    }

    pub fn median(&self) -> Duration {
        self.0[self.0.len() / 2]
    }

    pub fn cells(&self) -> String {
        format!("{} | {}", time(self.median()), time(self.0[self.0.len() - 1]))
    }

    /// Prints a row of a table that [`timings`] began.
    pub fn print(&self, what: &str) {
        println!("| {what} | {} |", self.cells());
    }
}

pub fn heading(columns: &[&str]) {
    println!("| | {} |\n|---|{}", columns.join(" | "), "--:|".repeat(columns.len()));
}

pub fn timings() {
    heading(&["Median", "Slowest"]);
}

pub fn time(time: Duration) -> String {
    let milliseconds = time.as_secs_f64() * 1e3;
    format!("{milliseconds:.*} ms", usize::from(milliseconds < 100.0))
}

pub fn size(bytes: u64) -> String {
    format!("{:.1} MB", bytes as f64 / 1e6)
}

/// Returns the size of the resident set, which includes the program's own code.
pub fn memory(process: u32) -> u64 {
    size_in_status(process, "VmRSS:")
}

/// Returns the part of the resident set that is the process's own data, and no file's.
pub fn data_memory(process: u32) -> u64 {
    size_in_status(process, "RssAnon:")
}

fn size_in_status(process: u32, label: &str) -> u64 {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(label)).unwrap();
    line.trim().trim_end_matches(" kB").parse::<u64>().unwrap() * 1024
}

/// Returns the processor time of the threads that are alive, to the nanosecond.
pub fn processor_time(process: u32) -> Duration {
    let threads = fs::read_dir(format!("/proc/{process}/task")).unwrap().flatten();
    let counts = threads.filter_map(|thread| fs::read_to_string(thread.path().join("schedstat")).ok());
    counts.map(|line| Duration::from_nanos(line.split(' ').next().unwrap().parse().unwrap())).sum()
}

/// Returns the processor time of all threads that the process has ever had, to a clock tick.
pub fn lifetime_processor_time(process: u32) -> Duration {
    user_and_system_time(process, 11)
}

/// Returns the processor time of the children that the process has waited for, to a clock tick.
pub fn processor_time_of_children(process: u32) -> Duration {
    user_and_system_time(process, 13)
}

/// The two times start at this field, counted from the one after the program's name.
fn user_and_system_time(process: u32, field: usize) -> Duration {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).unwrap();
    let after_name = stat.rsplit(") ").next().unwrap().split(' ');
    let ticks: f64 = after_name.skip(field).take(2).map(|ticks| ticks.parse::<f64>().unwrap()).sum();
    Duration::from_secs_f64(ticks / rustix::param::clock_ticks_per_second() as f64)
}
