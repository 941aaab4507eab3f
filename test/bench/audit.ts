/** Reviews while the webhook audits the full fleet, against the same reviews on a webhook that never audits. */
import { until } from '../support/process.js';
import { reviews } from './fleet.js';
import { interleave, load, peakMiB, percentile } from './measure.js';
import { landfall, mockApi } from './servers.js';
import { ratio, row } from './table.js';

const NODES = 5000;
const ROUND_MS = 3000;

export async function benchAudit() {
  const api = await mockApi(NODES);
  const calm = await landfall(api, ['--audit-interval=0']);
  // Each audit takes longer than this, so one is always under way.
  const busy = await landfall(api, ['--audit-interval=0.001s']);
  const metric = async (name) =>
    Number(new RegExp(`^landfall_audit_${name} (.*)`, 'm').exec((await busy.call('/metrics')).text)?.[1]);
  await until('the first audit', () => metric('timestamp_seconds'), 300_000);

  const pinned = reviews('pinned', NODES);
  const p99 = async (server) => {
    const end = Date.now() + ROUND_MS;
    return percentile(
      await load(server, pinned, { count: 200_000, connections: 1, goOn: () => Date.now() < end }),
      0.99,
    );
  };
  const time = await interleave(5, {
    // The auditing server is frozen meanwhile, or it would take CPU from the one that it is compared with.
    async calm() {
      busy.child.kill('SIGSTOP');
      return p99(calm).finally(() => busy.child.kill('SIGCONT'));
    },
    busy: () => p99(busy),
  });
  ratio('p99 during an audit, against none', time.busy, time.calm, 5);

  // The audit under way may have been frozen, so the one after it is timed.
  for (let audits = 0; audits < 2; audits++) {
    const last = await metric('timestamp_seconds');
    await until('the next audit', async () => (await metric('timestamp_seconds')) > last, 300_000);
  }
  if ((await metric('unjudged_objects')) > 0) throw new Error('the audit left objects of the fleet unjudged');
  if (busy.logs().some(({ msg }) => msg === 'audit finding'))
    throw new Error('the audit of a sound fleet has findings');
  row('One audit in the webhook, with its pauses', `${(await metric('duration_seconds')).toFixed(1)} s`);
  const peak = peakMiB(busy.pid);
  row('Peak memory while auditing without a break', `${peak.toFixed(0)} MiB`, 'at most 256 MiB', peak <= 256);
  await Promise.all([calm, busy, api].map((each) => each.stop()));
}
