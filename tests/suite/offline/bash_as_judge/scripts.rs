//! Random scripts, made of the constructs that people use around kubectl.

use fastrand::Rng;

pub const JOBS: [&str; 5] = ["shop-migrate", "shop-seed", "shop-index", "shop-warm", "shop-report"];

pub struct Writer {
    rng: Rng,
    /// Whether the script deletes Jobs, or reads them.
    deletes: bool,
    functions: usize,
    /// The text of `lib.sh`, which the script may source.
    pub library: String,
}

impl Writer {
    pub fn new(seed: u64, deletes: bool) -> Self {
        Self { rng: Rng::with_seed(seed), deletes, functions: 0, library: String::new() }
    }

    pub fn script(&mut self) -> String {
        let start = self.pick(&["", "", "set -e\n", "set -euo pipefail\n"]);
        format!("{start}J={}\nP=shop\n{}", self.job(), self.statements(2))
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(..choices.len())]
    }

    fn job(&mut self) -> &'static str {
        self.pick(&JOBS)
    }

    /// A word that comes to a Job's name.
    fn name(&mut self) -> String {
        let job = self.job();
        let ending = &job["shop-".len()..];
        match self.rng.u8(..14) {
            0..=3 => "$J".into(),
            4 => format!("${{P}}-{ending}"),
            5 => format!("${{UNSET:-{job}}}"),
            6 => format!("$(echo {job})"),
            7 => format!("$(cat /no/such/file 2>/dev/null || echo shop)-{ending}"),
            8 => format!("${{J%-*}}-{ending}"),
            9 => format!("$(echo {job} | sed s/x/x/)"),
            10 => format!("${{1:-{job}}}"),
            _ => job.into(),
        }
    }

    fn call(&mut self, name: &str) -> String {
        let url = "https://kubernetes.default.svc/apis/batch/v1/namespaces/shop/jobs";
        let form = match self.deletes {
            true => self.pick(&[
                "kubectl delete job @",
                "kubectl delete job @",
                "kubectl delete jobs.batch/@ --ignore-not-found",
                "kubectl delete --wait=false -- job \"@\"",
                "kubectl delete job @ --dry-run=client",
                "kubectl delete jobs.volcano.example @",
                "echo kubectl delete job @",
                "curl -sX DELETE URL/@",
                "curl -X DELETE \"URL/@?dryRun=All\"",
            ]),
            false => self.pick(&[
                "kubectl wait --for=condition=complete job/@",
                "kubectl wait --timeout 5m --for condition=complete job \"@\"",
                "kubectl get -L app job @ >/dev/null 2>&1",
                "timeout 60 kubectl logs -f job/@",
                "kubectl logs -fl job-name=@",
                "S=$(kubectl get job @ -o name)",
                "kubectl get job @ | cat | wc -l",
                "curl -s \"URL/@\"",
                "echo \"waiting for job @\"",
            ]),
        };
        form.replace("URL", url).replace('@', name)
    }

    fn condition(&mut self) -> String {
        let job = self.job();
        let forms = [
            "true", "false", "[ -f /no/such/file ]", "[ -d / ]", "[ \"$J\" = @ ]", "[[ $J != @ ]]",
            "kubectl version", "! kubectl version",
        ];
        self.pick(&forms).replace('@', job)
    }

    fn statements(&mut self, depth: u8) -> String {
        (0..self.rng.u8(1..4)).map(|_| self.statement(depth) + "\n").collect()
    }

    fn statement(&mut self, depth: u8) -> String {
        let (a, b, name) = (self.job(), self.job(), self.name());
        let (call, on_j, condition) = (self.call(&name), self.call("$J"), self.condition());
        let endings = [a, b].map(|job| &job["shop-".len()..]).join(",");
        match self.rng.u8(..if depth == 0 { 16 } else { 26 }) {
            0..=2 => call,
            3 => format!("J={name}"),
            4 => format!("J=shop; J+=-{}", &a["shop-".len()..]),
            5 => format!("{condition} && {call}"),
            6 => format!("{condition} || {call}"),
            7 => format!("{call} || true"),
            8 => format!("for J in shop-{{{endings}}}; do {on_j}; done"),
            9 => format!("set -- {a} {b}; while [ $# -gt 0 ]; do J=$1; {on_j}; shift; done"),
            10 => format!(
                "set -- -v -j {a}; OPTIND=1\nwhile getopts vj: o; do case $o in j) J=$OPTARG;; esac; done; set --"
            ),
            11 => format!("L=({a}); L+=({b}); for J in \"${{L[@]}}\"; do {on_j}; done"),
            12 => format!("printf '%s\\n' {a} {b} | while read -r J; do {on_j}; done"),
            13 => format!("{condition} && exit {}", self.rng.u8(..2)),
            14 => {
                self.library = format!("J={a}\nhelper() {{ {on_j}; }}\n");
                format!(". ./lib.sh{}", self.pick(&["", "; helper"]))
            }
            15 => format!("export J; bash <<'END'\n{on_j}\nJ={a}\nEND"),
            16 | 17 => format!(
                "if {condition}; then\n{}else\n{}fi",
                self.statements(depth - 1),
                self.statements(depth - 1)
            ),
            18 => format!(
                "case $J in\n{a}|*-seed)\n{};;\n*)\n{};;\nesac",
                self.statements(depth - 1),
                self.statements(depth - 1)
            ),
            19 => format!("(\n{})", self.statements(depth - 1)),
            20 => format!(
                "for J in {a} {b}; do\n{}{condition} && break\ndone",
                self.statements(depth - 1)
            ),
            21 => format!("trap '{}' {}", on_j, self.pick(&["EXIT", "USR1"])),
            _ => {
                self.functions += 1;
                let function = format!("f{}", self.functions);
                let local = self.pick(&[
                    "", "local J=${1:-$J}\n", "J=${2:-$J}\n", "[ -z \"${1:-}\" ] && return\n",
                ]);
                let calls = self
                    .pick(&["", "F", "F A", "F A B; F B", "J=B F"])
                    .replace('A', a)
                    .replace('B', b);
                format!(
                    "{function}() {{\n{local}{}}}\n{}",
                    self.statements(depth - 1),
                    calls.replace('F', &function)
                )
            }
        }
    }
}
