//! Hands a page or a file to the program that the user's desktop has for it.

use std::ffi::OsStr;

use crate::error::{Error, Result};
use crate::phrase::phrase;

/// Some openers return only when the program closes. An error names `address`, for opening by hand.
pub fn open(target: impl AsRef<OsStr>, address: &str) -> Result<()> {
    let failure = |cause| Error::failed(cause).hint(phrase!("It is at {address}", "地址：{address}"));
    // Without a desktop, the opener would start a text browser over the control room.
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    if !cfg!(target_os = "macos")
        && !["DISPLAY", "WAYLAND_DISPLAY", "WSL_DISTRO_NAME"].into_iter().any(is_set)
    {
        return Err(failure(phrase!("there is no desktop here to open it on", "这里没有桌面，无法打开")));
    }
    open::that(target)
        .map_err(|error| failure(phrase!("no program could open it", "没有程序能打开它")).caused_by(error))
}
