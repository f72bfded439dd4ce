//! Works out why bubblewrap cannot start, to say what would let it.

use std::io;
use std::path::Path;

use crate::phrase::{Phrase, phrase};
use crate::platform;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    NotLinux,
    NotInstalled,
    Container,
    AppArmor,
    /// This kernel setting turns user namespaces off.
    Setting(&'static str),
    Unknown,
}

impl Obstacle {
    pub fn behind(failure: &io::Error) -> Self {
        if !platform::HAS_NAMESPACES {
            Self::NotLinux
        } else if failure.kind() == io::ErrorKind::NotFound {
            Self::NotInstalled
        } else {
            Self::of_system(Path::new("/"))
        }
    }

    fn of_system(root: &Path) -> Self {
        // A kernel that lacks a setting has no file for it.
        let is = |setting: &str, value: &str| {
            let file = root.join("proc/sys").join(setting.replace('.', "/"));
            std::fs::read_to_string(file).is_ok_and(|text| text.trim() == value)
        };
        let switches = ["kernel.unprivileged_userns_clone", "user.max_user_namespaces"];
        // A container sees its host's settings, and cannot change them.
        if [".dockerenv", "run/.containerenv"].iter().any(|mark| root.join(mark).exists()) {
            Self::Container
        } else if is("kernel.apparmor_restrict_unprivileged_userns", "1") {
            Self::AppArmor
        } else {
            switches.into_iter().find(|setting| is(setting, "0")).map_or(Self::Unknown, Self::Setting)
        }
    }

    pub fn remedy(self) -> Phrase {
        const PROFILE: &str = "bwrap-userns-restrict";
        match self {
            Self::NotLinux => phrase!(
                "bubblewrap exists only on Linux. Run helmroom in a Linux virtual machine to confine agents.",
                "bubblewrap 只能在 Linux 上使用。要限制 agent，请在 Linux 虚拟机中运行 helmroom。"
            ),
            Self::NotInstalled => phrase!(
                "Install it with `sudo apt install bubblewrap` or the like, or give Docker or Podman an `image` under `sandbox:`.",
                "请用 `sudo apt install bubblewrap` 等命令安装，或在 `sandbox:` 下为 Docker、Podman 指定 `image`。"
            ),
            Self::Container => phrase!(
                "This is a container, which must allow namespaces. Install bubblewrap in one that runs with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`, or rely on the container with `sandbox: none`.",
                "当前处于容器中，容器必须允许命名空间。请在以 `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined` 启动的容器中安装 bubblewrap，或写 `sandbox: none`，只依靠容器本身。"
            ),
            Self::AppArmor => phrase!(
                "AppArmor refuses it, as on Ubuntu 24.04. Install its profile: `sudo apt install apparmor-profiles && sudo cp /usr/share/apparmor/extra-profiles/{PROFILE} /etc/apparmor.d/ && sudo apparmor_parser -r /etc/apparmor.d/{PROFILE}`",
                "AppArmor 拒绝了它（如 Ubuntu 24.04）。请安装其配置：`sudo apt install apparmor-profiles && sudo cp /usr/share/apparmor/extra-profiles/{PROFILE} /etc/apparmor.d/ && sudo apparmor_parser -r /etc/apparmor.d/{PROFILE}`"
            ),
            Self::Setting(name) => phrase!(
                "User namespaces are off: the kernel setting {name} is 0. Raise it with `sudo sysctl -w`.",
                "用户命名空间已关闭：内核设置 {name} 为 0。请用 `sudo sysctl -w` 调高它。"
            ),
            Self::Unknown => phrase!(
                "Install the package bubblewrap and allow unprivileged user namespaces, or change `sandbox:` in helmroom.yaml.",
                "请安装 bubblewrap 并允许非特权用户命名空间，或修改 helmroom.yaml 中的 `sandbox:`。"
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_obstacle_is_named() {
        let root = tempfile::tempdir().unwrap();
        let after_writing = |file: &str, text: &str| {
            let path = root.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
            Obstacle::of_system(root.path())
        };
        let (most, apparmor) =
            ("proc/sys/user/max_user_namespaces", "proc/sys/kernel/apparmor_restrict_unprivileged_userns");
        assert_eq!(after_writing(apparmor, "0\n"), Obstacle::Unknown);
        assert_eq!(after_writing(most, "0\n"), Obstacle::Setting("user.max_user_namespaces"));
        assert_eq!(after_writing(apparmor, "1\n"), Obstacle::AppArmor);
        assert_eq!(after_writing(".dockerenv", ""), Obstacle::Container);
    }
}
