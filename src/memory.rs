//! How much memory this process uses, and may use.

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// Asks the system about this process. All figures are bytes.
pub struct Memory(System);

impl Memory {
    /// `None` on a system that does not tell.
    pub fn new() -> Option<Memory> {
        System::new().ok().map(Memory)
    }

    fn process(&mut self) -> Option<&sysinfo::Process> {
        let own = sysinfo::get_current_pid().ok()?;
        self.0.refresh_processes_specifics(
            ProcessesToUpdate::Some(&[own]),
            false,
            ProcessRefreshKind::nothing().with_memory().without_tasks(),
        );
        self.0.process(own)
    }

    /// What is resident now.
    pub fn in_use(&mut self) -> Option<u64> {
        Some(self.process()?.memory())
    }

    /// 80% of what the machine, the process's cgroup or its Slurm job has.
    pub fn default_limit(&mut self) -> Option<u64> {
        self.0.refresh_memory();
        let own_group = self.process().and_then(sysinfo::Process::cgroup_limits);
        let groups = own_group.into_iter().chain(self.0.cgroup_limits()).map(|group| group.total_memory);
        let totals = groups.chain(slurm_allocation()).chain([self.0.total_memory()]);
        totals.filter(|&total| total > 0).min().map(|total| total / 10 * 8)
    }

    /// The most that was resident since [`Memory::forget_peak`]. Only Linux tells.
    pub(crate) fn peak() -> Option<u64> {
        let status = std::fs::read_to_string("/proc/self/status").ok()?;
        Some(status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<u64>().ok()? << 10)
    }

    pub(crate) fn forget_peak() {
        _ = std::fs::write("/proc/self/clear_refs", "5");
    }
}

/// What Slurm has given the job on this node. A cluster without cgroups enforces that too. Zero means all of it.
fn slurm_allocation() -> Option<u64> {
    let number = |name| std::env::var(name).ok()?.parse::<u64>().ok();
    let for_all_cpus = || number("SLURM_MEM_PER_CPU")?.checked_mul(number("SLURM_CPUS_ON_NODE")?);
    number("SLURM_MEM_PER_NODE").or_else(for_all_cpus)?.checked_mul(1 << 20)
}
