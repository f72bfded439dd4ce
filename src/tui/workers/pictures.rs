//! Reads a task's pictures, and decodes and scales them for the terminal.

use std::path::Path;
use std::sync::Arc;

use image::imageops::FilterType;
use image::{DynamicImage, ImageFormat, ImageReader, Limits};
use ratatui::layout::Size;
use ratatui_image::protocol::Protocol;
use ratatui_image::protocol::halfblocks::Halfblocks;
use ratatui_image::protocol::iterm2::Iterm2;
use ratatui_image::protocol::kitty::Kitty;
use ratatui_image::protocol::sixel::Sixel;
use ratatui_image::{FontSize, Resize};

use super::{Messenger, NewestWorker};
use crate::board::TaskId;
use crate::error::{AboutFile, Error, Result};
use crate::ops;
use crate::phrase::phrase;
use crate::project::{Project, Snapshot};
use crate::tui::message::Message;
use crate::tui::state::gallery::Fitting;

/// A small file can claim a size that would fill the memory.
const MOST_DECODED_BYTES: u64 = 64 << 20;
/// Kitty replaces a picture that has the same number, so each side keeps its own.
const KITTY_IDS: [u32; 2] = [0x48_52_01, 0x48_52_02];
/// Half blocks need only the shape of a cell.
const USUAL_CELL: FontSize = FontSize::new(4, 8);

pub(super) struct PictureWorkers {
    pub reader: NewestWorker<(TaskId, Arc<Snapshot>)>,
    pub fitter: NewestWorker<Fitting>,
}

impl PictureWorkers {
    pub fn start(project: &Project, messenger: &Messenger) -> Self {
        let (project, to_room) = (project.clone(), messenger.clone());
        let reader = NewestWorker::spawn(move |(task, snapshot): (TaskId, Arc<Snapshot>)| {
            let pictures = ops::pictures(&project, &snapshot, &task);
            to_room.send(Message::Pictures(task, pictures));
        });
        let to_room = messenger.clone();
        let fitter = NewestWorker::spawn(move |fitting: Fitting| {
            let side =
                |at: usize| fitting.files[at].as_ref().map(|file| fit(file, fitting.size, KITTY_IDS[at]));
            let fitted = Box::new([side(0), side(1)]);
            to_room.send(Message::Fitted(fitting, fitted));
        });
        Self { reader, fitter }
    }
}

#[derive(Clone, Copy)]
enum Graphics {
    Kitty,
    Iterm,
    Sixel,
}

/// Goes by variables, since a terminal that is asked may never answer, and its answer comes among the keys.
fn graphics() -> Option<(Graphics, FontSize)> {
    let variable = |name| std::env::var(name).unwrap_or_default();
    let (term, program) = (variable("TERM"), variable("TERM_PROGRAM"));
    // A multiplexer inherits the variables of a terminal that it may no longer be shown in.
    let is_multiplexed = ["TMUX", "STY", "ZELLIJ"].into_iter().any(|name| !variable(name).is_empty())
        || term.starts_with("tmux")
        || term.starts_with("screen");
    let graphics = match (term.as_str(), program.as_str()) {
        _ if is_multiplexed => return None,
        ("xterm-kitty" | "xterm-ghostty", _) => Graphics::Kitty,
        ("foot" | "foot-extra" | "mlterm" | "contour", _) => Graphics::Sixel,
        (_, "iTerm.app" | "WezTerm" | "mintty") => Graphics::Iterm,
        (_, "") if variable("LC_TERMINAL") == "iTerm2" => Graphics::Iterm,
        _ => return None,
    };
    let window = rustix::termios::tcgetwinsize(std::io::stdout()).ok()?;
    let cell = FontSize::new(
        window.ws_xpixel.checked_div(window.ws_col)?,
        window.ws_ypixel.checked_div(window.ws_row)?,
    );
    (cell.width > 0 && cell.height > 0).then_some((graphics, cell))
}

fn fit(file: &Path, available: Size, kitty_id: u32) -> Result<Protocol> {
    if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
        return Err(Error::failed(phrase!(
            "NO_COLOR is set, so it is not drawn",
            "已设置 NO_COLOR，不绘制图片"
        )));
    }
    let (picture, graphics) = (decode(file)?, graphics());
    let (cell, resize) =
        (graphics.map_or(USUAL_CELL, |(_, cell)| cell), Resize::Scale(Some(FilterType::Triangle)));
    let size = resize.size_for(&picture, cell, available);
    let scaled = || resize.resize(&picture, cell, size, None);
    let encoded = match graphics {
        Some((Graphics::Kitty, _)) => {
            Kitty::new(scaled(), size, kitty_id, false, false, false).map(Protocol::Kitty)
        }
        Some((Graphics::Iterm, _)) => Iterm2::new(scaled(), size, false).map(Protocol::ITerm2),
        Some((Graphics::Sixel, _)) => Sixel::new(scaled(), size, false).map(Protocol::Sixel),
        None => Halfblocks::new(picture, size).map(Protocol::Halfblocks),
    };
    encoded.map_err(std::io::Error::other).about(file)
}

fn decode(file: &Path) -> Result<DynamicImage> {
    let (mut reader, mut limits) = (ImageReader::open(file).about(file)?, Limits::default());
    limits.max_alloc = Some(MOST_DECODED_BYTES);
    reader.set_format(ImageFormat::Png);
    reader.limits(limits);
    reader.decode().map_err(std::io::Error::other).about(file)
}
