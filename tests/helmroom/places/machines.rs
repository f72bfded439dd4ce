//! Two real machines, h1 and h2, in namespaces of their own. `tests/places/machines.sh` sets them up.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

const NAMESPACES: [&str; 6] = ["--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"];
const SSHD: &str = "/usr/sbin/sshd";

pub struct Machines {
    process: Child,
    folder: TempDir,
}

/// Returns what keeps this machine from starting any.
pub fn obstacle() -> Option<&'static str> {
    let works = |command: &mut Command| command.output().is_ok_and(|output| output.status.success());
    if !rustix::process::geteuid().is_root() {
        Some("other machines are made only by root")
    } else if !Path::new(SSHD).exists() {
        Some("sshd is missing, which .ci/test installs")
    } else if !works(Command::new("unshare").args(NAMESPACES).args(["ip", "link", "add", "type", "veth"])) {
        Some("this machine allows no network namespaces, or lacks ip")
    } else {
        None
    }
}

impl Machines {
    pub fn ssh_hosts() -> Self {
        let machines = Self::start("ssh", None);
        // `ssh` finds its configuration by the account and not by `HOME`, so it has to be named.
        machines.wrap("ssh", &format!("/usr/bin/ssh -F '{}'", machines.path("ssh_config").display()));
        machines
    }

    pub fn nomad_cluster(nomad: &Path) -> Self {
        let machines = Self::start("nomad", Some(nomad));
        machines.wrap("nomad", &format!("env NOMAD_ADDR=http://10.77.0.254:4646 '{}'", nomad.display()));
        machines
    }

    fn start(kind: &str, nomad: Option<&Path>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let log = folder.path().join("start.out");
        let mut command = Command::new("unshare");
        command
            .args(NAMESPACES)
            .args(["bash", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/places/machines.sh")]);
        command.arg(kind).arg(folder.path()).arg(env!("CARGO_BIN_EXE_helmroom")).args(nomad);
        command.env_clear().env("PATH", "/usr/bin:/bin:/usr/sbin:/sbin");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(File::create(&log).unwrap());
        let mut process = command.spawn().unwrap();
        let first_line = BufReader::new(process.stdout.take().unwrap()).lines().next().and_then(Result::ok);
        assert_eq!(first_line.as_deref(), Some("ready"), "{}", fs::read_to_string(log).unwrap());
        fs::create_dir(folder.path().join("bin")).unwrap();
        Self { process, folder }
    }

    /// Makes a program of this name that runs the real one in the machines' network, and so reaches no other.
    fn wrap(&self, name: &str, command: &str) {
        let script = format!("#!/bin/sh\nexec nsenter {} {command} \"$@\"\n", self.network());
        let file = self.path("bin").join(name);
        fs::write(&file, script).unwrap();
        fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn network(&self) -> String {
        format!("--net=/proc/{}/ns/net", self.process.id())
    }

    /// `h1` is that machine's `/mnt`, with its `home` and its `bin`, and `shared` is `/mnt/shared` on both.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Returns a `PATH` whose `ssh` or `nomad` reaches these machines.
    pub fn search_path(&self) -> String {
        format!("{}:{}", self.path("bin").display(), std::env::var("PATH").unwrap())
    }

    /// `state` is `down` to cut the machine's link, and `up` to mend it.
    pub fn set_link(&self, machine: &str, state: &str) {
        let arguments = [&self.network(), "/sbin/ip", "link", "set", machine, state];
        assert!(Command::new("nsenter").args(arguments).status().unwrap().success());
    }
}

impl Drop for Machines {
    fn drop(&mut self) {
        // Waiting closes the input, which ends the PID namespace.
        let _ = self.process.wait();
    }
}
