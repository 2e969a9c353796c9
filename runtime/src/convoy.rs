//! Which rules can share one pass over their table, each taking its turn at rows that are still in cache.

use fief_lang::bytecode::{RuleCode, Sweep};
use fief_lang::program::{RuleId, State};

use crate::content::Loaded;

/// Longer convoys would push each other's registers out of the cache.
pub const LONGEST: usize = 8;

/// How many of these rules, from the first on, can go together. They are in the day's order.
pub fn length(content: &Loaded, rules: &[RuleId]) -> usize {
    let may_join =
        |&later: &usize| rules[..later].iter().all(|&earlier| can_follow(content, earlier, rules[later]));
    1 + (1..rules.len().min(LONGEST)).take_while(may_join).count()
}

/// Whether the later rule may run for a row as soon as the earlier has, and before that one's messages arrive.
fn can_follow(content: &Loaded, earlier: RuleId, later: RuleId) -> bool {
    let (RuleCode::Rows(first), RuleCode::Rows(second)) =
        (&content.compiled[earlier], &content.compiled[later])
    else {
        return false;
    };
    // The store's own searches read links, of any row.
    let keeps_to_itself = |writer: &Sweep, reader: &Sweep| {
        let is_seen = |column: fief_store::ColumnId| {
            content.compiled.schema[column].link.is_some() || reader.looks_at.contains(&column)
        };
        !writer.claims.iter().any(|claim| is_seen(claim.column))
    };
    let (sent, access) = (&content.program()[earlier].access.sends, &content.program()[later].access);
    let is_awaited = |state| access.reads.contains(state) || access.changes.contains(state);
    first.table == second.table
        && first.kernel.loops == second.kernel.loops
        && keeps_to_itself(first, second)
        && keeps_to_itself(second, first)
        && !sent.iter().any(|state| !matches!(state, State::Rows(_)) && is_awaited(state))
}
