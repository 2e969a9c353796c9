//! `fief test`.

use std::path::PathBuf;

use fief::Content;

use crate::console::{Console, counted};
use crate::failure::{Failure, Outcome};
use crate::origin::Playing;
use crate::testing::junit::ReportFile;
use crate::testing::{Coverage, Verdict, golden, junit};
use crate::threads::{Threads, in_order};

#[derive(clap::Args)]
pub struct Test {
    /// Folders or .fief files. The tests of packs that they only depend on are left out
    #[arg(value_name = "PACK", required = true)]
    packs: Vec<PathBuf>,
    /// Run only the tests whose names hold this text
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    playing: Playing,
    /// Write each golden's file, instead of failing if it differs
    #[arg(long)]
    bless: bool,
    /// List the events and options that no test reaches
    #[arg(long)]
    coverage: bool,
    /// Also write the results to this file, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

impl Test {
    pub fn run(&self, console: &Console) -> Outcome {
        self.threads.install(|| {
            let file = self.junit.as_deref().map(ReportFile::at).transpose()?;
            let loaded = self
                .playing
                .load(&self.packs, console)
                .and_then(|content| golden::check_files(content.tests()).map(|()| content));
            // The report of an earlier run would pass for this one's.
            if let (Err(failure), Some(file)) = (&loaded, &file) {
                let _ = file.write(&junit::of_failure(failure)).map_err(|refusal| refusal.report(console));
            }
            self.run_tests(&self.chosen(&loaded?, console), file, console)
        })
    }

    fn chosen<'a>(&self, content: &'a Content, console: &Console) -> Vec<fief::Test<'a>> {
        let wanted =
            content.tests().filter(|test| test.name().contains(self.filter.as_deref().unwrap_or("")));
        let (built_in, tests): (Vec<_>, Vec<_>) =
            wanted.partition(|test| test.is_golden() && test.folder().is_none());
        if !built_in.is_empty() {
            let goldens = counted(built_in.len(), "golden");
            console.warning(format!("{goldens} left out, since the built-in pack has no golden files"));
        }
        tests
    }

    fn run_tests(&self, tests: &[fief::Test], file: Option<ReportFile>, console: &Console) -> Outcome {
        let (mut verdicts, mut coverage) = (vec![], Coverage::default());
        in_order(
            tests.len() as u64,
            |index| Verdict::on(tests[index as usize], &self.playing.settings(), self.bless),
            |(verdict, events)| {
                verdict.print(console);
                coverage.add(events);
                verdicts.push(verdict);
            },
        );
        if self.coverage && !tests.is_empty() {
            console.result(coverage);
        }
        if tests.is_empty() {
            console.error(match &self.filter {
                Some(text) => format!("no test has `{text}` in its name"),
                None => "there is no test; write one as `test \"name\" { expect 1 + 1 == 2 }`".into(),
            });
        }
        let failed = verdicts.iter().filter(|verdict| verdict.failure.is_some()).count();
        console.result(format!("{} passed, {failed} failed", verdicts.len() - failed));
        file.map(|file| file.write(&junit::of_verdicts(&verdicts))).transpose()?;
        Failure::reported_if(failed > 0 || tests.is_empty())
    }
}
