//! How far a long step has got: a bar on a terminal, and elsewhere a line every so often.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle, WeakProgressBar};

/// A step that ends sooner than this shows no bar.
const BAR_AFTER: Duration = Duration::from_millis(300);
const LINE_EVERY: Duration = Duration::from_secs(10);

static IS_SHOWN: AtomicBool = AtomicBool::new(false);
static STEPS: Mutex<Vec<WeakProgressBar>> = Mutex::new(Vec::new());

/// Progress stays silent until this is called, as it should in a library.
pub fn show() {
    IS_SHOWN.store(true, Ordering::Relaxed);
}

/// Counts a step's work until it is dropped. A length of 0 means that it is not known.
pub fn bar(length: usize, unit: &'static str) -> ProgressBar {
    static WATCHER: Once = Once::new();
    let template =
        if length == 0 { "{pos} {prefix} {msg}" } else { "{bar:30} {pos}/{len} {prefix} {msg}" };
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::with_draw_target(Some(length as u64), ProgressDrawTarget::hidden())
        .with_style(style)
        .with_prefix(unit)
        .with_finish(ProgressFinish::AndClear);
    let mut steps = steps();
    steps.retain(|step| step.upgrade().is_some());
    steps.push(bar.downgrade());
    if IS_SHOWN.load(Ordering::Relaxed) {
        // Progress is optional, so failing to start its thread is not an error.
        WATCHER.call_once(|| drop(std::thread::Builder::new().spawn(watch)));
    }
    bar
}

/// The latest step that is still going, in words.
pub(super) fn state() -> Option<String> {
    let step = latest()?;
    let total = step.length().filter(|length| *length > 0).map(|length| format!(" of {length}"));
    let text = format!(
        "{}{} {} {}",
        step.position(),
        total.unwrap_or_default(),
        step.prefix(),
        step.message()
    );
    Some(text.trim_end().to_owned())
}

fn watch() {
    let is_terminal = io::stderr().is_terminal();
    loop {
        std::thread::sleep(if is_terminal { BAR_AFTER } else { LINE_EVERY });
        if !is_terminal {
            if let Some(state) = state() {
                let _ = writeln!(io::stderr(), "Working: {state}");
            }
        } else if let Some(step) = latest().filter(|step| step.elapsed() >= BAR_AFTER) {
            // Two bars would draw over each other.
            let is_drawn =
                steps().iter().filter_map(WeakProgressBar::upgrade).any(|it| !it.is_hidden());
            if !is_drawn {
                step.set_draw_target(ProgressDrawTarget::stderr());
            }
            step.tick();
        }
    }
}

fn latest() -> Option<ProgressBar> {
    steps().iter().rev().find_map(WeakProgressBar::upgrade)
}

fn steps() -> MutexGuard<'static, Vec<WeakProgressBar>> {
    STEPS.lock().unwrap_or_else(PoisonError::into_inner)
}
