//! The progress bar and Ctrl-C.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use mithra::job::Cancel;
use mithra::{BoxError, Control};

/// The shell's status for a program that Ctrl-C ended.
pub const INTERRUPTED: u8 = 130;

/// Draws a bar on standard error, if that is a terminal, until the control is dropped.
pub fn control(paths: u64) -> Result<Control<'static>, BoxError> {
    let cancel = Cancel::new();
    let control = Control::new().cancelled_by(&cancel);
    ctrlc::set_handler(move || {
        if cancel.is_cancelled() {
            std::process::exit(INTERRUPTED.into());
        }
        cancel.cancel();
    })?;

    let style =
        ProgressStyle::with_template("{wide_bar} {percent:>3}%  {human_pos} paths, {eta} left ")?;
    let bar = ProgressBar::new(paths).with_style(style).with_finish(ProgressFinish::AndClear);
    Ok(control.on_progress(move |progress| bar.set_position(progress.done)))
}
