//! Calls the `fief` command in a folder of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use assert_cmd::Command;
use tempfile::TempDir;

pub struct Folder(TempDir);

#[derive(Debug)]
pub struct Answer {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// A path from the root of the project.
pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Folder {
        let folder = Folder(TempDir::new().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// What a folder holds, hidden files included, in order.
    pub fn names_in(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The command, to be started and watched by the test itself.
    pub fn command(&self, args: &[&str]) -> std::process::Command {
        let mut fief = std::process::Command::new(env!("CARGO_BIN_EXE_fief-under-test"));
        fief.current_dir(self.0.path()).args(args);
        fief
    }

    pub fn fief(&self, args: &[&str]) -> Answer {
        self.fief_with_input(args, "")
    }

    pub fn fief_with_input(&self, args: &[&str], input: &str) -> Answer {
        Answer::of(self.command(args), input)
    }
}

impl Answer {
    pub fn of(fief: std::process::Command, input: &str) -> Answer {
        // The limit only turns a hang into a failure.
        let output =
            Command::from_std(fief).write_stdin(input).timeout(Duration::from_secs(300)).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Answer { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// Its results.
    #[track_caller]
    pub fn succeeds(self) -> String {
        assert_eq!(self.status, Some(0), "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    /// It must end with this status, and say each of these things.
    #[track_caller]
    pub fn fails(self, status: i32, phrases: &[&str]) {
        let said = self.stdout + &self.stderr;
        assert_eq!(self.status, Some(status), "{said}");
        phrases.iter().for_each(|phrase| assert!(said.contains(phrase), "`{phrase}` is not in:\n{said}"));
    }
}
