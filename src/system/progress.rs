//! A progress bar on stderr, drawn only on a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

#[derive(Clone, Copy)]
pub(crate) struct Progress {
    pub(crate) shown: bool,
}

impl Progress {
    pub(crate) fn bar(self, length: usize, unit: &'static str) -> ProgressBar {
        let target = if self.shown && length > 1 {
            ProgressDrawTarget::stderr()
        } else {
            ProgressDrawTarget::hidden()
        };
        let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {prefix} {msg}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::with_draw_target(Some(length as u64), target)
            .with_style(style)
            .with_prefix(unit)
            .with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(200));
        }
        bar
    }
}
