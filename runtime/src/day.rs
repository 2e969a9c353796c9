//! The order of a day.

use fief_lang::bytecode::RuleCode;
use fief_lang::optimisations::Pass;
use fief_lang::program::{Cadence, PackId, RuleId};
use fief_stdlib::calendar::Date;
use fief_stdlib::tile::TILE;

use crate::convoy;
use crate::game::{Game, Mail};
use crate::sweep::Job;
use crate::watch::Doer;

impl Game {
    /// `false` if the calendar has ended.
    pub fn play_day(&mut self) -> bool {
        if self.facts.today == Date::LAST {
            return false;
        }
        self.facts.today = self.facts.today.plus_days(1).0;
        self.store.expire(self.facts.today.word());
        if !self.watches.is_empty() {
            self.notice_all("as its timer ran out");
        }
        self.start_events_day();
        self.facts.held.clear();

        let (today, start) = (self.facts.today, self.facts.start);
        self.run_rules(|game, rule, cadence| {
            cadence.is_due(today, start) && game.only.as_ref().is_none_or(|only| only.rules.contains(&rule))
        });
        self.run_scheduled();
        self.time_out_choices();
        self.poll();
        self.settle();
        debug_assert_eq!(self.store.verify(), Ok(()));
        true
    }

    /// What happens once, when the starting rows are in place.
    pub fn play_start(&mut self) {
        self.start(|_| true);
    }

    /// The same for packs that join a game in progress.
    pub fn start_packs(&mut self, packs: &[PackId]) {
        self.start(|pack| packs.contains(&pack));
    }

    fn start(&mut self, is_starting: impl Fn(PackId) -> bool) {
        self.run_rules(|game, rule, cadence| {
            cadence == Cadence::OnStart && is_starting(game.content.program()[rule].origin.pack)
        });
        self.run_start_events(is_starting);
        self.settle();
    }

    fn run_rules(&mut self, is_due: impl Fn(&Game, RuleId, Cadence) -> bool) {
        let (content, mut due) = (self.content.clone(), std::mem::take(&mut self.due_rules));
        let program = content.program();
        let rules = program.stages.iter().flat_map(|stage| &stage.rules).copied();
        due.clear();
        due.extend(
            rules.filter(|&rule| !program[rule].disabled && is_due(self, rule, program[rule].cadence)),
        );
        // A convoy runs when its first rule's turn comes, so more may have run than have had their turn.
        let (mut turn, mut run) = (0, 0);
        for stage in &program.stages {
            let first_turn = turn;
            for &rule in &stage.rules {
                if due.get(turn) == Some(&rule) {
                    if turn == run {
                        run += self.run_convoy(&stage.rules, &due[run..]);
                    }
                    let mail = std::mem::take(&mut self.mail[rule.index()]);
                    self.drop_excess_messages(&mail, content.compiled[rule].kernel(), program[rule].table);
                    self.file_mailed_faults(&mail, program[rule].table);
                    self.mail[rule.index()] = mail;
                    turn += 1;
                }
            }
            if turn > first_turn {
                let start = self.clock();
                self.deliver(&stage.rules);
                self.rule_costs[due[turn - 1].index()].add(start, 0, 0);
            }
        }
        self.due_rules = due;
        for rule in program.stages.iter().flat_map(|stage| &stage.rules) {
            if self.mail[rule.index()].used > 0 {
                let start = self.clock();
                self.carry_out_requests(*rule);
                self.rule_costs[rule.index()].add(start, 0, 0);
            }
        }
        self.empty_queue();
    }

    /// Runs the first rule, and those after it that can share its pass. Gives how many ran.
    fn run_convoy(&mut self, stage: &[RuleId], rules: &[RuleId]) -> usize {
        let (content, start) = (self.content.clone(), self.clock());
        let leader = match &content.compiled[rules[0]] {
            RuleCode::Rows(sweep) => sweep,
            RuleCode::Once(kernel) => {
                let mut mail = std::mem::take(&mut self.mail[rules[0].index()]);
                self.doer = Doer::Rule(rules[0]);
                self.run_once(kernel, &mut mail);
                self.doer = Doer::Outside;
                self.mail[rules[0].index()] = mail;
                self.rule_costs[rules[0].index()].add(start, 1, 1);
                return 1;
            }
        };
        // To be timed or watched, each rule has a pass of its own. A small table stays in cache anyway.
        let rows = self.store.seats(leader.table).count();
        let is_worth_it = content.optimisations.has(Pass::SharedScans)
            && !self.profiles
            && self.watches.is_empty()
            && rows as usize > TILE;
        let rules = &rules[..if is_worth_it { convoy::length(&content, stage, rules) } else { 1 }];
        let mut jobs: [Job; convoy::LONGEST] = std::array::from_fn(|place| {
            match rules.get(place).map(|&rule| (rule, &content.compiled[rule])) {
                Some((rule, RuleCode::Rows(sweep))) => {
                    Job::new(sweep, std::mem::take(&mut self.mail[rule.index()]))
                }
                _ => Job::new(leader, Mail::default()),
            }
        });
        self.sweep(&mut jobs[..rules.len()], None);
        for (rule, job) in rules.iter().zip(jobs) {
            for claim in
                job.sweep.claims.iter().filter(|claim| content.compiled.schema[claim.column].link.is_some())
            {
                self.store.relink(claim.column);
            }
            self.mail[rule.index()] = job.mail;
            self.rule_costs[rule.index()].add(start, 1, rows);
            if !self.watches.is_empty() {
                self.notice_stores(*rule);
            }
        }
        rules.len()
    }
}
