//! Everything that differs between Linux and other Unix systems.

use std::path::Path;

/// Whether changes to `folder` can come from another machine, which sends no file events.
#[cfg(target_os = "linux")]
pub fn is_remote(folder: &Path) -> bool {
    // NFS, SMB, CIFS, SMB2, 9P (a Windows drive under WSL) and VirtualBox's shared folders.
    const REMOTE: [u32; 6] = [0x6969, 0x517b, 0xff53_4d42, 0xfe53_4d42, 0x0102_1997, 0x786f_4256];
    rustix::fs::statfs(folder).is_ok_and(|found| REMOTE.contains(&(found.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
pub fn is_remote(_folder: &Path) -> bool {
    false
}
