/**
 * Compares the webhook's verdicts with the real scheduler and controllers. SCENARIOS sets how many run, and SEED the first.
 * A scenario fails when a pod of the change is left waiting, which is also how a rollout stalls.
 */
import t from 'tap';
import { Reviewer } from '../../src/webhook/reviewer.js';
import { review } from '../support/manifests.js';
import { defaultConfig } from '../support/state.js';
import { constrainedScenario } from './differential/constrained-scenarios.js';
import { whyLeftOut } from './differential/left-out.js';
import { onStage } from './differential/stage.js';
import { settle } from './differential/stand-in-kubelet.js';

const COUNT = Number(process.env.SCENARIOS ?? 100);
const SEED = Number(process.env.SEED ?? 1);
const BATCH = 100;

function runBatch(scenarios) {
  return onStage(scenarios, async ({ cluster, write, each, stored, state }) => {
    const predictions = await each(async ({ changes, type }) => {
      const objects = await Promise.all(
        changes.map((object) => write(object, { isUpdate: type === 'update', dryRun: true })),
      );
      // The second of a pair meets the first as a recent admission, as it does in one `kubectl apply`.
      const reviewer = new Reviewer(defaultConfig, state);
      return objects.flatMap((object) => {
        const oldObject = stored.find(({ metadata }) => metadata.uid === object.metadata.uid);
        const { findings, errors } = reviewer.review(review(object, oldObject).request, new Date());
        if (errors.length > 0) throw new Error(JSON.stringify(errors));
        // No scenario makes the later update that these warn of.
        return findings.filter(({ message }) => !message.startsWith('the next update'));
      });
    });

    await each(async ({ changes, type }) => {
      for (const object of changes) await write(object, { isUpdate: type === 'update' });
    });
    const pods = await settle(cluster);
    return scenarios.map((one, index) => {
      const names = one.changes.map(({ metadata }) => metadata.name);
      const here = pods.filter(({ metadata }) => metadata.namespace === one.namespace);
      const own = here.filter(({ metadata }) => names.includes(metadata.labels.app));
      const others = stored.filter(
        ({ kind, metadata }) =>
          kind === 'Pod' && metadata.namespace === one.namespace && !names.includes(metadata.labels.app),
      );
      const evicted = others.some((old) => !here.some(({ metadata }) => metadata.uid === old.metadata.uid));
      const waiting = own.filter(({ status }) => status.phase === 'Pending');
      const reasons = waiting.map((pod) => whyLeftOut(pod, here));
      const leftOut = reasons.every(Boolean) ? reasons[0] : undefined;
      const said = waiting[0]?.status.conditions?.[0].message;
      return { ...one, findings: predictions[index], failed: waiting.length > 0, leftOut, said, evicted };
    });
  });
}

const results = [];
for (let done = 0; done < COUNT; done += BATCH) {
  results.push(
    ...(await runBatch(
      Array.from({ length: Math.min(BATCH, COUNT - done) }, (_, index) => constrainedScenario(SEED + done + index)),
    )),
  );
}

const failed = results.filter((each) => each.failed);
const covered = failed.filter(({ leftOut }) => !leftOut);
const ran = results.filter((each) => !each.failed);
const isDenied = ({ findings }) => findings.some(({ severity }) => severity === 'deny');
const isSilent = ({ findings }) => findings.length === 0;
const isCalledUnschedulable = ({ findings }) => findings.some(({ policy }) => policy === 'pod-unschedulable');
/** These say themselves that they hang on a node that has yet to join, or on pods whose place is not known. */
const isHedged = ({ message }) => /once such a node joins|may stall|may keep its pods away/.test(message);
const missed = covered.filter(isSilent);
const warnedInVain = ran.filter(({ findings, evicted }) => !findings.every(isHedged) && !evicted);
const describe = (list) =>
  list.map(({ seed, type, mix, findings, said }) => `${seed} (${type}, ${mix}) ${findings[0]?.message ?? said ?? ''}`);

function tally(name, list) {
  const [denied, silent] = [list.filter(isDenied).length, list.filter(isSilent).length];
  t.comment(
    `${name}: ${list.length}, of which ${denied} denied, ${list.length - denied - silent} warned, ${silent} silent`,
  );
}
tally('failed within the rules', covered);
for (const reason of new Set(failed.flatMap(({ leftOut }) => leftOut ?? []))) {
  tally(
    `failed as ${reason}`,
    failed.filter(({ leftOut }) => leftOut === reason),
  );
}
tally('ran', ran);
for (const line of describe(missed)) t.comment(`missed: ${line}`);
for (const line of describe(warnedInVain)) t.comment(`warned in vain: ${line}`);

t.ok(covered.length >= results.length / 4, 'a quarter or more of the scenarios fail within the rules');
t.same(describe(ran.filter(isDenied)), [], 'nothing that ran is denied');
t.same(describe(ran.filter(isCalledUnschedulable)), [], 'nothing that ran is called unschedulable');
t.same(describe(warnedInVain.filter(({ mix }) => mix === 'ports')), [], 'with ports alone, no warning is in vain');
// The scheduler breaks ties at random, so a short slice is allowed the two cases that 2% would round away.
t.ok(warnedInVain.length <= Math.max(2, ran.length * 0.02), 'at most 2% of what ran is warned about in vain');
t.ok(missed.length <= Math.max(2, covered.length * 0.02), 'at least 98% of the failures within the rules are reported');
