//! A race of builds changes none of the user's files, and each rival runs its own revision's code.
//!
//! The program in these tests appends its version to a log, so the log shows what each rival ran.

use std::net::{TcpListener, TcpStream};
use std::process::Command;

use itertools::Itertools;

use super::RaceFixture;
use crate::common::processes::{assert_is_running, wait_until};
use crate::common::skip::skip;
use crate::common::surroundings::{drop_privileges, forbid_syscall, with_pre_exec};
use crate::common::{RunAndCheck, assert_says, is_installed};

const MAIN: &str = r#"
#include <stdio.h>
#include <stdlib.h>
int version(void);
int main(void) { return fprintf(fopen(getenv("LOG"), "a"), "%d\n", version()) < 0; }
"#;
const PLAIN: &str = "app: main.c job.c\n\t$(CC) main.c job.c -o $@\n";
const WITH_LIBRARY: &str = "app: main.c libjob.so\n\t$(CC) main.c -L. -ljob -Wl,-rpath,$(CURDIR) -o $@\n\
    libjob.so: job.c\n\t$(CC) -fPIC -shared job.c -o $@\n";
const BOTH: &str = "--rev main --rev .";

/// A repository in the folder `project`. Its branch `main` has version 1, and its working tree version 2.
struct UserProject {
    fixture: RaceFixture,
}

impl UserProject {
    /// `set_up` is what the user has run in the working tree. Returns `None` if a tool is missing.
    fn new(makefile: &str, set_up: &str) -> Option<Self> {
        if !(is_installed("git") && is_installed("make")) {
            return None;
        }
        let fixture = RaceFixture::new();
        fixture.write("project/main.c", MAIN);
        fixture.write("project/job.c", "int version(void) { return 1; }\n");
        fixture.write("project/Makefile", makefile);
        fixture.write("project/.gitignore", "app\n*.so\n*.o\nbuild/\nignored*\n");
        fixture.shell("cd project; git init -q -b main; git add .; git commit -qm 1; sed -i s/1/2/ job.c");
        let project = Self { fixture };
        project.shell(set_up);
        Some(project)
    }

    fn shell(&self, line: &str) -> String {
        self.fixture.shell(&format!("cd project; {line}"))
    }

    fn path(&self, name: &str) -> String {
        self.fixture.path(name).display().to_string()
    }

    /// The race runs as an ordinary user who can't make a namespace, as in Docker.
    fn race(&self, arguments: &str) -> Command {
        let mut race = self.fixture.race(&arguments.replace("CHECKOUT", &self.path("project")));
        race.current_dir(self.path("project")).env("LOG", self.fixture.notes.path().join("log"));
        with_pre_exec(race, || forbid_syscall(libc::SYS_unshare).and(drop_privileges()))
    }

    /// Lists every file of the user's, with its size, its permissions and when it last changed.
    fn files(&self) -> String {
        self.fixture.shell("find . -printf '%p %s %m %T@ %C@\\n' | sort")
    }

    /// Runs a race that must succeed, and returns the versions that ran.
    #[track_caller]
    fn versions(&self, race: &mut Command) -> String {
        let before = self.files();
        race.succeeds();
        assert_eq!(self.files(), before);
        self.fixture.assert_nothing_is_left();
        self.shell("sort -u $NOTES/log; rm $NOTES/log")
    }

    /// Runs a race that must fail, and returns its error.
    #[track_caller]
    fn error(&self, race: &mut Command) -> String {
        let before = self.files();
        let error = race.fails(1);
        assert_eq!(self.files(), before);
        self.fixture.assert_nothing_is_left();
        error
    }
}

#[test]
fn a_build_folder_behind_a_symbolic_link_is_each_rivals_own() {
    let makefile = "build/app: main.c job.c\n\tmkdir -p build; cd build; $(CC) $(CURDIR)/*.c -o app\n";
    for target in ["../disk", "$(dirname $PWD)/disk", "$PWD/ignored"] {
        let set_up = format!("mkdir {target}; ln -s {target} build; make -s");
        let Some(project) = UserProject::new(makefile, &set_up) else { return };
        let build = "--build 'mkdir -p ignored; make'";
        assert_eq!(project.versions(&mut project.race(&format!("{BOTH} {build} --run build/app"))), "1 2");
    }
}

#[test]
fn a_generated_file_that_names_the_checkout_builds_the_copy() {
    let makefile = "include config.mk\n$(TOP)/app: $(TOP)/main.c $(TOP)/job.c\n\t$(CC) $^ -o $@\n";
    let Some(project) = UserProject::new(makefile, "echo TOP=$PWD >config.mk; make -s") else { return };
    let builds = "--build 'make -B' --build 'sed -i s/2/3/ job.c; make -B'";
    assert_eq!(project.versions(&mut project.race(&format!("{builds} --run ./app"))), "2 3");
    let error = project.error(&mut project.race(&format!("{BOTH} --build make --run ./app")));
    assert_says(error, &["the build of main failed", "lacks config.mk."]);
}

#[test]
fn what_cmake_generated_in_the_checkout_is_left_out() {
    if !is_installed("cmake") || !is_installed("ninja") {
        return;
    }
    let lists = "cmake_minimum_required(VERSION 3.13)\\nproject(p C)\\nadd_executable(app main.c job.c)\\n";
    let set_up = format!("rm Makefile; printf '{lists}' >CMakeLists.txt; cmake . >/dev/null; make -s");
    let Some(project) = UserProject::new(PLAIN, &set_up) else { return };
    assert_says(project.error(&mut project.race("--build make --run ./app")), &["lacks Makefile."]);
    for build in ["cmake . && make", "cmake -G Ninja -B b && ninja -C b && cp b/app ."] {
        assert_eq!(project.versions(&mut project.race(&format!("--build '{build}' --run ./app"))), "2");
    }

    project.shell("rm -r CMakeCache.txt CMakeFiles; cmake -B ../disk >/dev/null; ln -s ../disk b");
    let race = "--build 'cmake -B b && cmake --build b' --run b/app";
    assert_eq!(project.versions(&mut project.race(race)), "2");
}

#[test]
fn no_kind_of_change_reaches_the_checkout_its_git_folder_or_what_it_links_to() {
    let set_up = "mkdir ../disk ignored; touch ../disk/file ../single; ln -s ../../disk ignored/link; \
        ln -s ../single single; make -s";
    let Some(project) = UserProject::new(PLAIN, set_up) else { return };
    for (change, path) in [
        ("echo >CHECKOUT/new", "project/new"),
        ("echo >>$VTABLE_BENCH_DIR/job.c", "project/job.c"),
        ("rm CHECKOUT/app", "project/app"),
        ("mv CHECKOUT/app .", "project/app"),
        ("mv CHECKOUT CHECKOUT.old", "project"),
        ("mkdir CHECKOUT/new", "project/new"),
        ("touch CHECKOUT/job.c", "project/job.c"),
        ("chmod 0 CHECKOUT/job.c", "project/job.c"),
        ("ln -s job.c CHECKOUT/new", "project/new"),
        ("truncate -s 0 CHECKOUT/job.c", "project/job.c"),
        ("ln -s CHECKOUT door; echo >door/new", "project/new"),
        ("cd CHECKOUT; make -B", "project/app"),
        ("exec 3<CHECKOUT/job.c; echo >/dev/fd/3", "project/job.c"),
        ("echo >CHECKOUT/../disk/file", "disk/file"),
        ("echo >CHECKOUT/single", "single"),
    ] {
        // The change is refused even if the command makes nothing of the refusal.
        let race = format!("--build '({change}); true' --run true");
        let error = project.error(&mut project.race(&race));
        assert_says(error, &[&format!("tried to change {}, ", project.path(path))]);
    }

    let third_run = "echo >>runs; test $(wc -l <runs) -lt 3 || echo >CHECKOUT/new";
    for race in [format!("--run '{third_run}'"), "--run true --prepare 'echo >CHECKOUT/new'".into()] {
        let error = project.error(&mut project.race(&format!("--build make {race}")));
        assert_says(error, &[&format!("tried to change {}, ", project.path("project/new"))]);
    }
    project.error(&mut project.race("--build 'git -C CHECKOUT tag new' --run true"));

    let harmless = "mkdir -p CHECKOUT/ignored; rm -f CHECKOUT/absent; ln CHECKOUT/job.c linked || cp job.c linked; \
        echo >>linked; echo >/dev/stderr; git -C CHECKOUT log; make";
    assert_eq!(project.versions(&mut project.race(&format!("--build '{harmless}' --run ./app"))), "2");
}

#[test]
fn a_search_path_that_names_the_checkout_leads_to_the_rivals_own_copy() {
    let Some(project) = UserProject::new(WITH_LIBRARY, "make -s") else { return };
    let mut race = project.race(&format!("{BOTH} --build make --run app"));
    let path = format!("{}:{}", project.path("project"), std::env::var("PATH").unwrap());
    race.env("LD_LIBRARY_PATH", project.path("project")).env("PATH", path);
    assert_eq!(project.versions(&mut race), "1 2");
}

#[test]
fn code_from_the_checkout_or_from_an_installed_copy_gets_an_error_that_names_it() {
    let set_up = "make -s; mkdir ../installed; cp app libjob.so ../installed; cp app ignored-app";
    let Some(project) = UserProject::new(WITH_LIBRARY, set_up) else { return };
    for (build, run, path) in [
        ("make", "CHECKOUT/app", "project/app"),
        ("make", "LD_LIBRARY_PATH=CHECKOUT ./app", "project/libjob.so"),
        ("make", "LD_LIBRARY_PATH=CHECKOUT/../installed ./app", "installed/libjob.so"),
        ("make", "CHECKOUT/../installed/app", "project/libjob.so"),
        (
            "cc main.c job.c -o app",
            "LD_LIBRARY_PATH=CHECKOUT/../installed CHECKOUT/../installed/app",
            "installed/app",
        ),
        ("true", "CHECKOUT/ignored-app", "project/ignored-app"),
        ("cc main.c CHECKOUT/job.c -o app", "./app", "project/job.c"),
    ] {
        let error = project.error(&mut project.race(&format!("{BOTH} --build '{build}' --run '{run}'")));
        assert_says(error, &[&format!("main used {} in place of its own", project.path(path))]);
    }

    project.shell("cc main.c job.c -o ../installed/renamed");
    let race = format!("{BOTH} --build make --run ../installed/renamed");
    assert_says(
        project.error(&mut project.race(&race)),
        &["used no file of its own copy", "installed/renamed"],
    );

    // An input and a driver from the working tree are the same for all the rivals, as they should be.
    project.shell("echo 'cat $1 && ./app' >driver.sh; echo changed >>.gitignore; rm $NOTES/log");
    let run = "sh $VTABLE_BENCH_DIR/driver.sh CHECKOUT/.gitignore";
    assert_eq!(project.versions(&mut project.race(&format!("{BOTH} --build make --run '{run}'"))), "1 2");
}

#[test]
fn an_installed_library_header_or_script_that_hides_the_rivals_own_gets_an_error_that_names_it() {
    let set_up = "mkdir ../installed; cp job.c ../installed; cc -c job.c; ar rc ../installed/libjob.a job.o";
    let Some(project) = UserProject::new(PLAIN, set_up) else { return };
    let library = "cc -c job.c && ar rc libjob.a job.o && cc main.c -LCHECKOUT/../installed -L. -ljob -o app";
    let header = r##"echo "#include <job.c>" | cc -I../installed -I. main.c -xc - -o app"##;
    for (build, run, path) in [
        (library, "./app", "installed/libjob.a"),
        (header, "./app", "installed/job.c"),
        ("true", "cat main.c CHECKOUT/../installed/job.c", "installed/job.c"),
    ] {
        let error = project.error(&mut project.race(&format!("{BOTH} --build '{build}' --run '{run}'")));
        assert_says(error, &[&format!("main used {} in place of its own", project.path(path))]);
    }

    // Another project's file of the same name is no version of this one's.
    project.shell("echo '/* Something else. */' >../installed/job.c; rm $NOTES/log");
    let race = format!("{BOTH} --build true --run 'cat main.c ../installed/job.c; echo ran >>$LOG'");
    assert_eq!(project.versions(&mut project.race(&race)), "ran");

    let race = format!("{BOTH} --build 'cc main.c $VTABLE_BENCH_DIR/job.c -o app' --run ./app");
    assert_eq!(project.versions(&mut project.race(&race)), "2", "the user has asked for that file");

    project.shell("make -s; cp app ../installed");
    let error = project.error(&mut project.race("--build 'make && cp app CHECKOUT/../installed' --run true"));
    assert_says(error, &[&format!("tried to change {}, ", project.path("installed/app"))]);
}

#[test]
fn a_race_can_start_in_a_build_folder_that_git_ignores() {
    let Some(project) = UserProject::new(PLAIN, "mkdir build") else { return };
    let mut race = project.race(&format!("{BOTH} --build 'cc ../*.c -o app' --run ./app"));
    assert_eq!(project.versions(race.current_dir(project.path("project/build"))), "1 2");
}

#[test]
fn objects_that_two_builds_share_get_an_error_that_names_them() {
    let rebuilt =
        "app: main.c $(NOTES)/job.o\n\t$(CC) $^ -o $@\n$(NOTES)/job.o: job.c\n\t$(CC) -c job.c -o $@\n";
    let reused = rebuilt.replace("job.o: job.c", "job.o:");
    for makefile in [rebuilt, &reused] {
        let Some(project) = UserProject::new(makefile, "") else { return };
        let error = project.error(&mut project.race(&format!("{BOTH} --build make --run ./app")));
        assert_says(error, &[&format!("share {}/job.o", project.fixture.notes.path().display())]);
        assert!(!project.fixture.notes.path().join("job.o").exists(), "the user's next build would link it");
    }

    let Some(project) = UserProject::new(rebuilt, "make -s; cp $NOTES/job.o ignored.o") else { return };
    let error = project.error(&mut project.race(&format!("{BOTH} --build make --run ./app")));
    assert_says(error, &[&format!("tried to change {}/job.o", project.fixture.notes.path().display())]);
    project.shell("cmp $NOTES/job.o ignored.o");
}

#[test]
fn a_run_that_changes_many_files_is_guarded_by_the_kernel_and_not_audited() {
    let Some(project) = UserProject::new(PLAIN, "") else { return };
    let changes = "for file in $(seq 2000); do : >file; done; ./app";
    // Unlike Landlock, the audit refuses a change with the error "Read-only file system".
    let filters = "(echo >CHECKOUT/.git/probe) 2>&1 | grep -c Read-only >>$NOTES/filters; true";
    let race = || project.race(&format!("--build make --run '{changes}; {filters}'"));
    let error =
        project.error(&mut with_pre_exec(race(), || forbid_syscall(libc::SYS_landlock_create_ruleset)));
    assert_says(error, &["changes so many files", "lacks Landlock version 3"]);

    // SAFETY: with these arguments, the call only returns the version of Landlock.
    if unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0, 0, 1) } < 3 {
        return skip("this system lacks Landlock version 3, which came with Linux 6.2");
    }
    project.shell("rm $NOTES/filters");
    assert_eq!(project.versions(&mut race()), "2");
    assert_eq!(
        project.shell("uniq -c $NOTES/filters | awk '{ print $1 }'"),
        "1 6",
        "only the warm-up is audited"
    );

    let third_run = "echo >>runs; test $(wc -l <runs) -lt 3 || echo >CHECKOUT/new";
    let error = project.error(&mut project.race(&format!("--build make --run '{changes}; {third_run}'")));
    assert_says(error, &[&project.path("project/new"), "Permission denied"]);
    let third_run = third_run.replace("echo >CHECKOUT/new", "chmod 0 CHECKOUT/job.c");
    let error = project.error(&mut project.race(&format!("--build make --run '{changes}; {third_run}'")));
    assert_says(error, &[&format!("tried to change {}, ", project.path("project/job.c"))]);
}

#[test]
fn a_path_above_the_checkout_can_be_read_and_a_write_there_stays_in_the_copy() {
    let set_up = "mkdir ../data ../out; echo 7 >../data/in.txt; echo kept >../out/old; mv job.c ..; \
        echo 'cat ../data/in.txt >>$LOG; echo >>../data/in.txt; echo >../data/new' >script";
    let Some(project) = UserProject::new("app:\n\t$(CC) main.c ../job.c -o ../out/app\n", set_up) else {
        return;
    };
    for (build, run, logged) in [
        ("true", "cat ../data/in.txt >>$LOG", "7"),
        ("true", "find ../data -type f | xargs cat >>$LOG", "7"),
        ("true", "sh script", "7"),
        ("true", "up=..; cp main.c $up/out/; rm -r $up/data/; echo gone >>$LOG; mkdir $up/data", "gone"),
        ("make", "cd ..; cd out; rm -f old; ./app", "2"),
    ] {
        let race = format!("--build '{build}' --run '{run}'");
        assert_eq!(project.versions(&mut project.race(&race)), logged, "{run}");
    }

    // A dependency that has been built, or a virtual environment, is no build folder of this project's.
    project.shell("truncate -s 1G ../data/large; touch ../data/built.o ../data/CACHEDIR.TAG");
    let race = "--build true --run 'find ../data -name in.txt | xargs cat >>$LOG'";
    assert_eq!(project.versions(&mut project.race(race)), "7");
    let error = project.error(&mut project.race("--build true --run 'echo >>../data/large'"));
    assert_says(error, &[&format!("tried to change {}, ", project.path("data/large"))]);
    let error = project.error(&mut project.race("--build true --run 'rm -r ../data'"));
    assert_says(error, &[&format!("tried to change {}/", project.path("data"))]);
}

#[test]
fn a_failure_names_the_file_that_the_copy_lacks_and_otherwise_blames_none() {
    let Some(project) =
        UserProject::new(PLAIN, "make -s; mkdir ignored; touch ignored.txt ignored.h new.txt")
    else {
        return;
    };
    for (race, name) in [
        ("--build make --run 'cat ignored.txt'", "ignored.txt"),
        ("--build make --run 'cat ignored.txt 2>/dev/null'", "ignored.txt"),
        ("--build 'cc -include ignored.h main.c job.c' --run true", "ignored.h"),
        ("--build 'echo app: ignored.h >>Makefile; make' --run true", "ignored.h"),
        ("--build true --run ./app", "app"),
        ("--build make --run './app >ignored/out'", "ignored"),
        ("--rev main --build make --run 'cat new.txt'", "new.txt"),
    ] {
        assert_says(project.error(&mut project.race(race)), &[&format!("lacks {name}.")]);
    }
    for race in
        ["--build 'make CC=false' --run ./app", "--build make --run 'cat absent'", "--build make --run false"]
    {
        let error = project.error(&mut project.race(race));
        assert!(!error.contains("lacks") && !error.contains("ignores"), "{error}");
    }
}

#[test]
fn a_partial_clone_fetches_each_revision_at_once_and_keeps_none_of_it() {
    let set_up = "git config uploadpack.allowFilter true; git config uploadpack.allowAnySHA1InWant true
        for version in a b; do for file in $(seq 20); do echo $version$file >file$file; done
            git add file*; git commit -qm $version; done
        git commit -qam 2; cd ..; mv project origin; mkdir project";
    for filter in ["blob:none", "tree:0"] {
        let Some(project) = UserProject::new(PLAIN, set_up) else { return };
        project.shell(&format!("git clone -q --filter={filter} file://{} .", project.path("origin")));
        let mut race =
            project.race("--rev HEAD~2 --rev . --build 'git describe --always --dirty && make' --run ./app");
        race.env("GIT_TRACE", project.fixture.notes.path().join("trace"));
        assert_eq!(project.versions(&mut race), "1 2");
        let fetches = project
            .fixture
            .read_note("trace")
            .lines()
            .filter(|line| line.contains("built-in: git fetch"))
            .count();
        assert!((1..=2).contains(&fetches), "{fetches}");
    }
}

#[test]
fn a_checkout_of_another_user_can_be_raced_if_git_is_told_that_it_is_safe() {
    let Some(project) = UserProject::new(PLAIN, "printf '[safe]\\ndirectory=%s\\n' $PWD >../safe") else {
        return;
    };
    let race = |settings: &str| {
        let mut race = project.race(&format!("{BOTH} --build make --run ./app"));
        race.env("GIT_CONFIG_GLOBAL", settings).env("GIT_CONFIG_NOSYSTEM", "1");
        race
    };
    // Only root can give files away.
    if project.shell("id -u") == "0" {
        project.shell("chown -R 1234 .");
        assert_says(project.error(&mut race("/dev/null")), &["safe.directory"]);
    }
    assert_eq!(project.versions(&mut race(&project.path("safe"))), "1 2");
}

/// Makes a compiler that logs each file that it really compiles, and returns a Makefile that uses it through `cache`.
fn cached_makefile(cache: &str, flags: &str) -> String {
    format!("app: main.o job.o\n\tcc $^ -o $@\n%.o: %.c\n\t{cache} $(NOTES)/gcc {flags} -c $< -o $@\n")
}

const LOGGING_COMPILER: &str = r#"printf '#!/bin/sh
case " $* " in *" -E "*) ;; *" -c "*) echo >>%s/compiled ;; esac
exec gcc "$@"' $NOTES >$NOTES/gcc; chmod +x $NOTES/gcc; touch $NOTES/compiled"#;

impl UserProject {
    /// Races both revisions twice, and returns how many files each race compiled.
    fn compiles(&self, variables: &[(&str, String)]) -> Vec<usize> {
        let race_once = |_| {
            self.shell(": >$NOTES/compiled");
            let mut race = self.race(&format!("{BOTH} --build make --run ./app"));
            assert_eq!(self.versions(race.envs(variables.iter().cloned())), "1 2");
            self.fixture.read_note("compiled").lines().count()
        };
        (0..2).map(race_once).collect_vec()
    }
}

#[test]
fn ccache_has_its_hits_from_the_users_own_build_from_another_rival_and_from_an_earlier_race() {
    if !is_installed("ccache") {
        return;
    }
    let Some(project) = UserProject::new(&cached_makefile("ccache", "-g"), LOGGING_COMPILER) else { return };
    let cache = project.fixture.notes.path().join("cache").display().to_string();
    assert_eq!(project.compiles(&[("CCACHE_DIR", cache)]), [3, 0]);

    // This cache is in the checkout, so it gives its hits, and gains nothing.
    let set_up = format!("{LOGGING_COMPILER}; CCACHE_DIR=$PWD/ignored make -s");
    let Some(project) = UserProject::new(&cached_makefile("ccache", ""), &set_up) else { return };
    assert_eq!(project.compiles(&[("CCACHE_DIR", project.path("project/ignored"))]), [1, 1]);
}

#[test]
fn sccache_has_its_hits_and_the_users_server_is_not_asked_to_write_in_the_checkout() {
    if !is_installed("sccache") {
        return;
    }
    let Some(project) = UserProject::new(&cached_makefile("sccache", "-g"), LOGGING_COMPILER) else { return };
    let free_port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let cache = project.fixture.notes.path().join("cache").display().to_string();
    let variables = [("SCCACHE_DIR", cache), ("SCCACHE_SERVER_PORT", free_port.to_string())];
    // The server is started directly, since the client of sccache 0.4 can miss the news that it is ready.
    let mut server = Command::new("sccache");
    server.envs(variables.clone()).env("SCCACHE_START_SERVER", "1").env("SCCACHE_NO_DAEMON", "1");
    let mut server = server.env("SCCACHE_IDLE_TIMEOUT", "120").spawn().unwrap();
    wait_until("the server listened", || {
        assert_is_running(&mut server);
        TcpStream::connect(("127.0.0.1", free_port)).is_ok()
    });

    let compiles = project.compiles(&variables);
    let mut race = project.race("--build 'sccache cc -c job.c -o CHECKOUT/job.o' --run true");
    let error = project.error(race.envs(variables));
    server.kill().and_then(|()| server.wait()).unwrap();
    assert!(compiles[0] >= 3 && compiles[1] == 0, "{compiles:?}");
    assert_says(error, &[&format!("tried to change {}, ", project.path("project/job.o"))]);
}

#[test]
fn where_builds_cannot_be_watched_the_race_is_refused() {
    let Some(project) = UserProject::new(PLAIN, "") else { return };
    let race = || project.race("--build 'echo >CHECKOUT/new' --run true");
    let error = project.error(&mut with_pre_exec(race(), || forbid_syscall(libc::SYS_seccomp)));
    assert_says(error, &["has to watch", "seccomp"]);
    let error = project.error(&mut with_pre_exec(race(), || forbid_syscall(libc::SYS_process_vm_readv)));
    assert_says(error, &["has to watch", "ptrace_scope"]);
}
