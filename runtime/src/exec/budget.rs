//! Holds a rule to its limits as a whole, while threads run its blocks.
//!
//! A block may use an equal share of a limit at once. One that needs more waits for the blocks before it, and is
//! then granted all that they have left. So a rule within a limit is never cut, one past it is cut at the same
//! place on any number of threads, and no more than twice the limit is ever used.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use crate::exec::blocks::lock;
use crate::types::Limits;

/// A loop or sort over more members than this takes slow turns.
pub const LONGEST_QUICK_LOOP: u64 = 512;
/// It takes its members one at a time, so each costs the day so many turns more than a member of a sum.
pub const SLOW_TURN: u64 = 63;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Resource {
    Turns,
    Messages,
    LogBytes,
}

/// One of the kernels that share a pass, in one block.
#[derive(Clone, Copy, Default)]
pub struct Account {
    pub kernel: usize,
    pub block: usize,
}

/// What one kernel may use of a resource, in one block or one routine.
#[derive(Clone, Copy, Default)]
pub struct Allowance {
    used: u64,
    granted: u64,
    /// The limit of the whole pass, while the grant is only a share of it.
    shared_limit: Option<(Resource, Account, u64)>,
}

impl Allowance {
    pub fn whole(limit: u64) -> Allowance {
        Allowance { used: 0, granted: limit, shared_limit: None }
    }

    pub fn share(resource: Resource, account: Account, limit: u64, blocks: usize) -> Allowance {
        let shared_limit = (blocks > 1).then_some((resource, account, limit));
        Allowance { used: 0, granted: limit / blocks as u64, shared_limit }
    }

    pub fn used(&self) -> u64 {
        self.used
    }

    /// What is left without asking for more.
    #[inline]
    pub fn left(&self) -> u64 {
        self.granted.saturating_sub(self.used)
    }

    #[inline]
    pub fn has(&mut self, amount: u64, ledger: &Ledger) -> bool {
        (amount <= self.left() || self.ask_for_rest(amount, ledger)) && !ledger.is_stopped()
    }

    #[inline]
    pub fn take(&mut self, amount: u64, ledger: &Ledger) -> bool {
        let is_there = self.has(amount, ledger);
        self.used += if is_there { amount } else { 0 };
        is_there
    }

    /// For work that is done already.
    #[inline]
    pub fn spend(&mut self, amount: u64) {
        self.used = self.used.saturating_add(amount);
    }

    #[cold]
    fn ask_for_rest(&mut self, amount: u64, ledger: &Ledger) -> bool {
        // No wait can make room for more than the whole limit.
        if let Some((resource, account, limit)) = self.shared_limit.take_if(|shared| amount <= shared.2) {
            self.granted = ledger.left_for(resource, account, limit, self.granted);
        }
        amount <= self.left()
    }
}

/// All that a running kernel may use.
#[derive(Clone, Copy, Default)]
pub struct Allowances {
    pub turns: Allowance,
    pub messages: Allowance,
    pub log_bytes: Allowance,
}

impl Allowances {
    pub fn share(limits: &Limits, account: Account, blocks: usize) -> Allowances {
        let share = |resource, limit| Allowance::share(resource, account, limit, blocks);
        Allowances {
            turns: share(Resource::Turns, limits.turns_for_day),
            messages: share(Resource::Messages, limits.messages),
            log_bytes: share(Resource::LogBytes, limits.log_bytes as u64),
        }
    }

    /// Tells the later blocks what this one has used.
    pub fn report(&self, account: Account, ledger: &Ledger) {
        let used = [self.turns.used, self.messages.used, self.log_bytes.used];
        if used != [0; 3] {
            lock(&ledger.state).used.push((account, used));
        }
    }
}

/// What the blocks of one pass have used.
#[derive(Default)]
pub struct Ledger {
    state: Mutex<State>,
    block_ended: Condvar,
    /// Once another thread sets it, nothing more is allowed.
    pub stop: Arc<AtomicBool>,
}

#[derive(Default)]
struct State {
    /// By `Resource`.
    used: Vec<(Account, [u64; 3])>,
    /// By block.
    has_ended: Vec<bool>,
    waiters: usize,
}

impl Ledger {
    #[inline]
    pub fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    pub fn start_pass(&self, blocks: usize) {
        let state = &mut *lock(&self.state);
        state.used.clear();
        state.has_ended.clear();
        state.has_ended.resize(blocks, false);
    }

    pub fn end_block(&self, block: usize) {
        let mut state = lock(&self.state);
        state.has_ended[block] = true;
        if state.waiters > 0 {
            self.block_ended.notify_all();
        }
    }

    /// What earlier blocks leave of a limit, or the share if that is more. They must all have been started.
    fn left_for(&self, resource: Resource, account: Account, limit: u64, share: u64) -> u64 {
        let mut state = lock(&self.state);
        loop {
            let earlier = state
                .used
                .iter()
                .filter(|(other, _)| other.kernel == account.kernel && other.block < account.block);
            let left = earlier.fold(limit, |left, (_, used)| left.saturating_sub(used[resource as usize]));
            if left <= share || state.has_ended[..account.block].iter().all(|&has_ended| has_ended) {
                return left.max(share);
            }
            state.waiters += 1;
            state = self.block_ended.wait(state).unwrap_or_else(PoisonError::into_inner);
            state.waiters -= 1;
        }
    }
}
