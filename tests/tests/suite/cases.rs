//! Judges every entry of `tests/cases/` through the `fief` command, as its README says.

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::call::{Answer, Folder};

/// Whether all code is compiled before it runs, or none is.
#[derive(Clone, Copy)]
enum Tier {
    Interpreted,
    Compiled,
}

impl Answer {
    fn to(command: &str, case: &Path, flags: &[&str]) -> Answer {
        Folder::with(&[]).fief(&[&[command, case.to_str().unwrap()], flags].concat())
    }

    fn on(tier: Tier, command: &str, case: &Path, flags: &[&str]) -> Answer {
        let folder = Folder::with(&[]);
        let mut fief = folder.command(&[&[command, case.to_str().unwrap()], flags].concat());
        match tier {
            Tier::Interpreted => fief.arg("--interpret"),
            Tier::Compiled => fief.env("FIEF_COMPILE_ALL", "1"),
        };
        Answer::of(fief, "")
    }

    fn must(&self, holds: bool, what: &str) -> Result<(), String> {
        let Answer { status, stdout, stderr } = self;
        if holds { Ok(()) } else { Err(format!("it must {what}; status {status:?}\n{stdout}{stderr}")) }
    }
}

fn judge_all(folder: &str, judge: fn(&Path) -> Result<(), String>) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("cases").join(folder);
    let mut cases: Vec<PathBuf> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    cases.sort();
    assert!(!cases.is_empty());
    let failure = |case: &PathBuf| judge(case).err().map(|why| format!("{}: {why}", case.display()));
    let failures: Vec<String> = cases.par_iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}\n{} of {} cases fail", failures.join("\n"), failures.len(), cases.len());
}

/// Each line that has the mark, by its number, with the word that follows.
fn marks(case: &Path, mark: &str) -> Vec<(usize, String)> {
    let text = fs::read_to_string(case).unwrap();
    let word = |line: &str| Some(line.split_once(mark)?.1.split_whitespace().next().unwrap_or("").to_owned());
    (1..).zip(text.lines()).filter_map(|(number, line)| Some((number, word(line)?))).collect()
}

#[test]
fn run_cases_pass_interpreted_on_one_thread_and_compiled_on_three() {
    judge_all("run", |case| {
        let [one, three] = [(Tier::Interpreted, "1"), (Tier::Compiled, "3")]
            .map(|(tier, threads)| Answer::on(tier, "test", case, &["--threads", threads]));
        for answer in [&one, &three] {
            let passed = answer.stdout.lines().last().and_then(|line| line.strip_suffix(" passed, 0 failed"));
            answer.must(answer.status == Some(0) && passed.is_some_and(|count| count != "0"), "pass")?;
        }
        three.must(one.stdout == three.stdout, "print the same both ways")
    });
}

#[test]
fn reject_cases_have_one_error_on_the_marked_line() {
    judge_all("reject", |case| {
        let answer = Answer::to("check", case, &["--format", "short"]);
        let errors: Vec<_> = answer.stdout.lines().filter_map(|line| line.split_once(": error[")).collect();
        answer.must(answer.status == Some(1) && errors.len() == 1, "have exactly one error")?;
        let (place, message) = (errors[0].0, errors[0].1.split_once("]: ").unwrap().1);
        let is_it = |(line, word): &(usize, String)| {
            place.contains(&format!(".fief:{line}:")) && !word.is_empty() && message.contains(word)
        };
        answer.must(marks(case, "# error: ").iter().any(is_it), "have its error at the mark, with the word")
    });
}

#[test]
fn fault_cases_name_the_marked_line_and_play_on() {
    judge_all("fault", |case| {
        let [answer, compiled] = [Tier::Interpreted, Tier::Compiled]
            .map(|tier| Answer::on(tier, "run", case, &["--days", "1", "--quiet", "--eval", "holds"]));
        let faults = |answer: &Answer| {
            Vec::from_iter(answer.stderr.lines().filter(|line| line.contains(".fief:")).map(String::from))
        };
        compiled.must(
            compiled.stdout == answer.stdout && faults(&compiled) == faults(&answer),
            "do the same compiled",
        )?;
        answer.must(answer.status == Some(0) && answer.stdout.trim() == "true", "play on, and hold")?;
        let name = case.file_name().unwrap().display();
        let is_named = |(line, _): &(usize, String)| {
            let place = format!("{name}:{line}");
            answer.stderr.split(&place).skip(1).any(|rest| !rest.starts_with(|c: char| c.is_alphanumeric()))
        };
        answer.must(marks(case, "# fault").iter().any(is_named), "name the marked line")?;
        let strict = Answer::to("run", case, &["--days", "1", "--quiet", "--strict"]);
        strict.must(strict.status == Some(1), "fail under --strict")
    });
}
