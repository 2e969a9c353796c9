//! The order of a day.

use fief_lang::bytecode::RuleCode;
use fief_lang::program::{Cadence, RuleId};
use fief_stdlib::calendar::Date;

use crate::game::Game;

impl Game {
    /// `false` if the calendar has ended.
    pub fn play_day(&mut self) -> bool {
        if self.facts.today == Date::LAST {
            return false;
        }
        self.facts.today = self.facts.today.plus_days(1).0;
        self.store.expire(self.facts.today.word());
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
        self.run_rules(|_, _, cadence| cadence == Cadence::OnStart);
        self.run_start_events();
        self.settle();
    }

    fn run_rules(&mut self, is_due: impl Fn(&Game, RuleId, Cadence) -> bool) {
        let content = self.content.clone();
        let program = content.program();
        for stage in &program.stages {
            let mut last = None;
            for &rule in &stage.rules {
                if !program[rule].disabled && is_due(self, rule, program[rule].cadence) {
                    self.run_rule(rule, &content.compiled[rule]);
                    last = Some(rule);
                }
            }
            if let Some(last) = last {
                let start = self.clock();
                self.deliver(&stage.rules);
                self.rule_costs[last.index()].add(start, 0, 0);
            }
        }
        for rule in program.stages.iter().flat_map(|stage| &stage.rules) {
            if self.mail[rule.index()].used > 0 {
                let start = self.clock();
                self.carry_out_requests(*rule);
                self.rule_costs[rule.index()].add(start, 0, 0);
            }
        }
        self.empty_queue();
    }

    fn run_rule(&mut self, rule: RuleId, code: &RuleCode) {
        let (start, mut mail) = (self.clock(), std::mem::take(&mut self.mail[rule.index()]));
        let rows = match code {
            RuleCode::Rows(sweep) => {
                self.sweep(sweep, &mut mail, None);
                for claim in &sweep.claims {
                    if self.store.schema()[claim.column].link.is_some() {
                        self.store.relink(claim.column);
                    }
                }
                self.store.seats(sweep.table).count()
            }
            RuleCode::Once(kernel) => {
                self.run_once(kernel, &mut mail);
                1
            }
        };
        self.mail[rule.index()] = mail;
        self.rule_costs[rule.index()].add(start, 1, rows);
    }
}
