//! Keeping `kill` within a tree, which Landlock does only from Linux 6.12.

use libc::c_int;

use super::caller::Caller;
use super::listener::{Call, Reply};

pub fn answer(call: &Call) -> Reply {
    let (target, signal) = (call.args[0] as c_int, call.args[1] as c_int);
    // A group has the number of its leader, which may have ended. -1 is every process.
    let other = target.unsigned_abs();
    if signal == 0 || !Caller(other).exists() || call.caller.is_kin_of(other) {
        Reply::Continue
    } else {
        Reply::Fail(libc::EPERM)
    }
}
