//! Confines a thread, and the processes that it starts, with Linux's Landlock.

use std::ffi::OsString;
use std::io;

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, RulesetStatus, Scope, path_beneath_rules,
};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities, set_no_new_privs};

/// Before this version, which came with Linux 6.2, a confined command could still empty any file.
const OLDEST_ABI: ABI = ABI::V3;
/// What the versions up to this one add is used where the kernel has it.
const NEWEST_ABI: ABI = ABI::V9;

/// Leaves this thread only these paths and no privilege, for good.
pub fn confine_this_thread(
    list: &[OsString],
    read: &[OsString],
    write: &[OsString],
) -> io::Result<()> {
    let ruleset = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(OLDEST_ABI))
        .map_err(|_| io::Error::other("it needs Linux 6.2 or later, with Landlock turned on"))?;
    let status = restrict(ruleset, list, read, write).map_err(io::Error::other)?;
    if status == RulesetStatus::NotEnforced {
        return Err(io::Error::other("the kernel does not enforce Landlock"));
    }

    // With its capabilities, root could read other processes' environments despite Landlock.
    // Without `no_new_privs`, it would get them back with the next program that it runs.
    set_no_new_privs(true)?;
    let none = CapabilitySets {
        effective: CapabilitySet::empty(),
        permitted: CapabilitySet::empty(),
        inheritable: CapabilitySet::empty(),
    };
    Ok(set_capabilities(None, none)?)
}

/// Signals stay allowed, because a teardown step must be able to stop what an earlier step started.
fn restrict(
    ruleset: Ruleset,
    list: &[OsString],
    read: &[OsString],
    write: &[OsString],
) -> Result<RulesetStatus, RulesetError> {
    let status = ruleset
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_all(NEWEST_ABI))?
        .scope(Scope::AbstractUnixSocket)?
        .create()?
        .add_rules(path_beneath_rules(list, AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(read, AccessFs::from_read(NEWEST_ABI)))?
        .add_rules(path_beneath_rules(write, AccessFs::from_all(NEWEST_ABI)))?
        .restrict_self()?;
    Ok(status.ruleset)
}
