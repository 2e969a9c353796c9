//! Which rules can share one scan of their table, so that each finds the rows still in cache.

use fief_lang::bytecode::{RuleCode, Sweep};
use fief_lang::program::{RuleId, State};
use fief_store::ColumnId;

use crate::content::Loaded;
use crate::exec::LONGEST_SCAN;

/// How many of these rules, from the first on, can go together. They are in the day's order, and the first
/// is one of `stage`, whose messages are not yet delivered.
pub fn length(content: &Loaded, stage: &[RuleId], rules: &[RuleId]) -> usize {
    let may_join = |&position: &usize| {
        let (earlier, later) = (&rules[..position], rules[position]);
        let awaits_messages = || stage.iter().chain(earlier).any(|&sender| awaits(content, later, sender));
        earlier.iter().all(|&other| can_share_rows(content, [other, later]))
            && (stage.contains(&later) || !awaits_messages())
    };
    1 + (1..rules.len().min(LONGEST_SCAN)).take_while(may_join).count()
}

/// Whether each can run for a row while the other is half-way through the table.
fn can_share_rows(content: &Loaded, rules: [RuleId; 2]) -> bool {
    let [RuleCode::Rows(first), RuleCode::Rows(second)] = rules.map(|rule| &content.compiled[rule]) else {
        return false;
    };
    // The store's own searches read links, of any row.
    let keeps_to_itself = |writer: &Sweep, reader: &Sweep| {
        let is_seen = |column: ColumnId| {
            content.compiled.schema[column].link.is_some() || reader.looks_at.contains(&column)
        };
        !writer.claims.iter().any(|claim| is_seen(claim.column))
    };
    first.table == second.table
        && first.kernel.loops == second.kernel.loops
        && keeps_to_itself(first, second)
        && keeps_to_itself(second, first)
}

/// Whether a rule touches a place that another sends messages to. Requests wait for the day's last rule.
fn awaits(content: &Loaded, rule: RuleId, sender: RuleId) -> bool {
    let (access, sent) = (&content.program()[rule].access, &content.program()[sender].access.sends);
    sent.iter().any(|state| {
        !matches!(state, State::Rows(_)) && (access.reads.contains(state) || access.changes.contains(state))
    })
}
