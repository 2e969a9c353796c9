//! Runs the rules that are due, stage by stage.

use fief_lang::bytecode::{Kernel, RuleCode};
use fief_lang::optimisations::Pass;
use fief_lang::program::{Rule, RuleId};
use fief_stdlib::FaultKind;
use fief_stdlib::tile::TILE;
use fief_store::TableId;

use super::messages::{Deliveries, carry_out_requests};
use super::watch::Writer;
use super::{Play, State, shared_scans};
use crate::exec::{Job, LONGEST_SCAN, Mail, Stopwatch, run_once};
use crate::types::Spent;

pub struct Rules {
    /// By `RuleId`.
    pub costs: Vec<Spent>,
    /// By `RuleId`.
    mail: Vec<Mail>,
    deliveries: Deliveries,
    /// Today's, in order.
    due: Vec<RuleId>,
}

impl Rules {
    pub(super) fn new(count: usize) -> Rules {
        let mail = std::iter::repeat_with(Mail::default).take(count).collect();
        Rules { costs: vec![Spent::default(); count], mail, deliveries: Deliveries::default(), due: vec![] }
    }

    pub(super) fn copy(&self) -> Rules {
        Rules { costs: self.costs.clone(), ..Rules::new(self.costs.len()) }
    }

    /// Delivers each stage's messages, and at the end carries out all requests.
    pub(super) fn run(&mut self, play: &mut Play, is_due: impl Fn(RuleId, &Rule) -> bool) {
        let (content, program) = (play.content, play.content.program());
        let in_order = || program.stages.iter().flat_map(|stage| &stage.rules).copied();
        self.due.clear();
        self.due.extend(in_order().filter(|&rule| !program[rule].disabled && is_due(rule, &program[rule])));
        // A shared scan runs with its first rule, so more rules may have run than have been reached.
        let (mut reached, mut run) = (0, 0);
        for stage in &program.stages {
            let first = reached;
            for &rule in &stage.rules {
                if self.due.get(reached) == Some(&rule) {
                    if reached == run {
                        run += self.run_scan(play, &stage.rules, run);
                    }
                    let (mail, table) = (&self.mail[rule.index()], program[rule].table);
                    drop_excess_messages(play.state, mail, content.compiled[rule].kernel(), table);
                    play.state.raise_mailed(mail, table);
                    reached += 1;
                }
            }
            if reached > first {
                let start = play.state.clock();
                self.deliveries.deliver(play, &stage.rules, &self.mail);
                self.costs[self.due[reached - 1].index()].add(start, 0, 0);
            }
        }
        for &rule in &self.due {
            let (start, mail) = (play.state.clock(), &mut self.mail[rule.index()]);
            carry_out_requests(play, rule, mail);
            mail.used = 0;
            self.costs[rule.index()].add(start, 0, 0);
        }
    }

    /// Runs the due rule at this position, and those after it that can share its scan. Gives how many ran.
    fn run_scan(&mut self, play: &mut Play, stage: &[RuleId], position: usize) -> usize {
        let (content, rules, start) = (play.content, &self.due[position..], play.state.clock());
        let first = match &content.compiled[rules[0]] {
            RuleCode::Rows(sweep) => sweep,
            RuleCode::Once(kernel) => {
                play.state.writer = Writer::Rule(rules[0]);
                run_once(play, kernel, &mut self.mail[rules[0].index()]);
                play.state.writer = Writer::Outside;
                self.costs[rules[0].index()].add(start, 1, 1);
                return 1;
            }
        };
        let state = &mut *play.state;
        // To be watched, each rule has a scan of its own. A small table stays in cache anyway.
        let rows = state.store.seats(first.table).count();
        let is_worth_sharing =
            content.optimisations.has(Pass::SharedScans) && state.watches.is_empty() && rows as usize > TILE;
        let rules = &rules[..if is_worth_sharing { shared_scans::length(content, stage, rules) } else { 1 }];
        let mut jobs: [Job; LONGEST_SCAN] = std::array::from_fn(|position| {
            match rules.get(position).map(|&rule| (rule, &content.compiled[rule])) {
                Some((rule, RuleCode::Rows(sweep))) => {
                    Job::new(sweep, std::mem::take(&mut self.mail[rule.index()]))
                }
                _ => Job::new(first, Mail::default()),
            }
        });
        jobs.iter_mut().for_each(|job| job.stopwatch = Stopwatch::new(state.profiles));
        state.engine().sweep(&mut jobs[..rules.len()], None);
        let time = start.map(|start| start.elapsed());
        let whole = jobs[..rules.len()].iter().map(|job| job.stopwatch.nanoseconds()).sum();
        for (&rule, job) in rules.iter().zip(jobs) {
            self.costs[rule.index()].add_part(time, [job.stopwatch.nanoseconds(), whole], 1, rows);
            let start = play.state.clock();
            let claimed = job.sweep.claims.iter().map(|claim| claim.column);
            for link in claimed.filter(|&column| content.compiled.schema[column].link.is_some()) {
                play.state.store.relink(link);
            }
            self.mail[rule.index()] = job.mail;
            self.costs[rule.index()].add(start, 0, 0);
            play.tell_watches(|watches, world| watches.notice_stores(world, Writer::Rule(rule)));
        }
        rules.len()
    }
}

/// Drops the messages of a rule that are past the limit. A block always has its share, so there may be some.
fn drop_excess_messages(state: &mut State, mail: &Mail, kernel: &Kernel, table: Option<TableId>) {
    let mut room = state.context.limits.messages;
    for mut outbox in mail.iter() {
        if outbox.count() > room {
            outbox.truncate(room as usize, |sent, sender| {
                state.raise(kernel[sent].span, FaultKind::TooManyMessages, table.zip(sender), 1);
            });
        }
        room -= outbox.count();
    }
}
