//! Signals that end the process. One thread takes them, so that unfinished outputs are removed first.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// What a job that stops by itself wants of Ctrl-C and of a request to terminate.
#[derive(Clone, Copy, PartialEq)]
pub enum Defer {
    /// The second signal ends the process.
    Once,
    Always,
}

static DEFERRED: Mutex<Option<(Arc<AtomicBool>, Defer)>> = Mutex::new(None);

/// From now on, Ctrl-C and a request to terminate set this flag instead of ending the process.
pub fn defer(how: Defer) -> Arc<AtomicBool> {
    let flag = Arc::<AtomicBool>::default();
    *DEFERRED.lock().expect("nothing panics with it") = Some((flag.clone(), how));
    #[cfg(unix)]
    unix::take(unix::INTERRUPTS);
    flag
}

/// From now on, a signal that would end the process first removes the outputs that are not committed.
pub fn clean_up_before_ending() {
    #[cfg(unix)]
    unix::take(unix::ENDINGS.into_iter().filter(|&signal| !unix::is_ignored(signal)));
}

#[cfg(unix)]
mod unix {
    use std::ffi::c_int;
    use std::sync::LazyLock;

    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU};
    use signal_hook::iterator::{Handle, Signals};

    use super::{DEFERRED, Defer, Relaxed};
    use crate::files::Outputs;

    pub const INTERRUPTS: [c_int; 2] = [SIGINT, SIGTERM];
    pub const ENDINGS: [c_int; 5] = [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXCPU];

    /// If the thread cannot be started, signals keep their usual effect.
    static LISTENER: LazyLock<Option<Handle>> = LazyLock::new(|| {
        let mut signals = Signals::new::<_, c_int>([]).ok()?;
        let handle = signals.handle();
        std::thread::Builder::new().spawn(move || signals.forever().for_each(react)).ok()?;
        Some(handle)
    });

    pub fn take(signals: impl IntoIterator<Item = c_int>) {
        if let Some(listener) = &*LISTENER {
            signals.into_iter().for_each(|signal| _ = listener.add_signal(signal));
        }
    }

    fn react(signal: c_int) {
        if INTERRUPTS.contains(&signal)
            && let Some((flag, how)) = &*DEFERRED.lock().expect("nothing panics with it")
            && (!flag.swap(true, Relaxed) || *how == Defer::Always)
        {
            return;
        }
        Outputs::abandon_all();
        _ = signal_hook::low_level::emulate_default_handler(signal);
    }

    /// As `nohup` has the hangup ignored.
    #[allow(unsafe_code, reason = "no safe wrapper tells how a signal is handled")]
    pub fn is_ignored(signal: c_int) -> bool {
        // SAFETY: zeros are a valid `sigaction`, and without a new action the call only fills in the present one.
        unsafe {
            let mut present: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut present) == 0
                && present.sa_sigaction == libc::SIG_IGN
        }
    }
}
