<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="boundary-audit" tests="9" failures="3" errors="0">
  <testsuite name="boundary-audit" tests="9" failures="3" errors="0" skipped="5">
    <testcase classname="boundary-audit" name="cost">
      <failure message="FAIL: Cost per run rose 94% (95% interval +92% to +96%), above the limit of +10%.">FAIL: Cost per run rose 94% (95% interval +92% to +96%), above the limit of +10%.</failure>
    </testcase>
    <testcase classname="boundary-audit" name="tokens">
      <skipped message="Not checked: Tokens per run rose 62% (95% interval +58% to +66%). No limit is set.">Not checked: Tokens per run rose 62% (95% interval +58% to +66%). No limit is set.</skipped>
    </testcase>
    <testcase classname="boundary-audit" name="time">
      <system-out>Pass: p95 time did not change, within the limit of +20%.</system-out>
    </testcase>
    <testcase classname="boundary-audit" name="cost_per_pass">
      <skipped message="Not checked: Cost per pass rose 133% (95% interval +45% to +274%). No limit is set.">Not checked: Cost per pass rose 133% (95% interval +45% to +274%). No limit is set.</skipped>
    </testcase>
    <testcase classname="boundary-audit" name="outcomes">
      <skipped message="Not checked: Failed runs were not checked: this audit has no outcomes.">Not checked: Failed runs were not checked: this audit has no outcomes.</skipped>
    </testcase>
    <testcase classname="boundary-audit" name="quality">
      <skipped message="Inconclusive: The mean score fell from 1 to 0.833 (95% interval of the change -0.6 to +0.26), which may be noise. About 50 runs on each side (44 more) would tell, if the change is as measured.">Inconclusive: The mean score fell from 1 to 0.833 (95% interval of the change -0.6 to +0.26), which may be noise. About 50 runs on each side (44 more) would tell, if the change is as measured.
3 repeats of case-5 on each side would tell a flaky case from a broken one. Record with --repeats 3.
Fell: case-5 passed 1 of 1 in the baseline, and 0 of 1 now.</skipped>
    </testcase>
    <testcase classname="boundary-audit" name="coverage">
      <failure message="FAIL: Coverage fell, so a saving may be lost data.">FAIL: Coverage fell, so a saving may be lost data.
Skipped lines: 2, against 0 in the baseline.</failure>
    </testcase>
    <testcase classname="boundary-audit" name="cases">
      <skipped message="Inconclusive: 1 case missing and 0 added. Only the cases on both sides are compared.">Inconclusive: 1 case missing and 0 added. Only the cases on both sides are compared.
Missing: case-6</skipped>
    </testcase>
    <testcase classname="boundary-audit" name="run_budget">
      <failure message="FAIL: Run budget of $0.12: exceeded in 1 run.">FAIL: Run budget of $0.12: exceeded in 1 run.
Run b5 of case case-5: $0.1248</failure>
    </testcase>
    <system-out>Failed. Cost per run rose 94% (95% interval +92% to +96%), above the limit of
+10%. That is +$0.0535 a run, or +$53 a month. The largest cause is more turns
($0.0442 in lead). Also failed: Coverage, Run budget.

                Baseline      Now  Change   95% interval  Limit
--------------  --------  -------  ------  -------------  -----
Cost per run     $0.0568    $0.11    +94%   +92% to +96%   +10%
Typical case     $0.0565    $0.11    +94%   +92% to +96%
Tokens per run    87,500  142,000    +62%   +58% to +66%
p95 time          24.8 s   24.8 s      0%             0%   +20%
Cost per pass    $0.0568   $0.132   +133%  +45% to +274%
Mean score             1    0.833   -0.17  -0.6 to +0.26      0

CHECKS

- FAIL: Cost per run rose 94% (95% interval +92% to +96%), above the limit of
  +10%.
- FAIL: Coverage fell, so a saving may be lost data.
  Skipped lines: 2, against 0 in the baseline.
- FAIL: Run budget of $0.12: exceeded in 1 run.
  Run b5 of case case-5: $0.1248
- Inconclusive: The mean score fell from 1 to 0.833 (95% interval of the change
  -0.6 to +0.26), which may be noise. About 50 runs on each side (44 more) would
  tell, if the change is as measured.
  3 repeats of case-5 on each side would tell a flaky case from a broken one.
  Record with --repeats 3.
  Fell: case-5 passed 1 of 1 in the baseline, and 0 of 1 now.
- Inconclusive: 1 case missing and 0 added. Only the cases on both sides are
  compared.
  Missing: case-6
- Pass: p95 time did not change, within the limit of +20%.
- Failed runs were not checked: this audit has no outcomes.

WHY COST PER RUN CHANGED

Agent and cause          A run  What changed
--------------------  --------  -----------------------------
lead: more turns      +$0.0442  2 → 4 calls each time
reader: agent gone    -$0.0225  1 → 0 crossings a run
lead: lost cache      +$0.0171  50% → 30% of input read
lead: longer prompts  +$0.0146  27,500 → 35,000 tokens a call
Total                 +$0.0535

The cases that moved most:

- case-5: $0.065 → $0.125
- case-4: $0.0617 → $0.119
- case-3: $0.0584 → $0.113

PREDICTED AND MEASURED

Gone since the baseline: lead → reader.

Per run          Predicted         Measured  95% interval
---------  ---------------  ---------------  ------------
Cost       -$0.00284 (-5%)  +$0.0535 (+94%)  +92% to +96%
Tokens             unknown   +54,500 (+62%)  +58% to +66%
Mean time          unknown              0 s            0%

The prediction is the baseline's estimate for inlining it. The measured saving
is the whole change, whatever else changed with it.

HOW IT WAS COMPARED

- Paired by case id: 6 cases, with 6 runs in the baseline and 6 now.
- Both sides are priced alike:
  plain, from the description: $1.00 in, $0.10 cached and $4.00 out per million
  tokens.
</system-out>
  </testsuite>
</testsuites>
