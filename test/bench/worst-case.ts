/** Large reviews. They run in this process, from the body's text to the answer's, since TLS adds next to nothing to them. */
import { stateOf } from '../../src/state/snapshot.js';
import { answer } from '../../src/webhook/admission-review.js';
import { Reviewer } from '../../src/webhook/reviewer.js';
import { CLI } from '../support/landfall.js';
import {
  largeRunkConfig,
  newImageOnSites,
  portRange,
  rivals,
  times,
  unrelatedRole,
  waitingFor80,
} from '../support/large-reviews.js';
import { node, yaml } from '../support/manifests.js';
import { must, scratch } from '../support/process.js';
import { defaultConfig } from '../support/state.js';
import { reviews } from './fleet.js';
import { cpuPerReview, elapsedMs, interleave } from './measure.js';
import { bareFastify } from './servers.js';
import { ratio } from './table.js';

/** Each with its size in the table. A ConfigMap cannot pass 1 MiB, so that row is compared with a tenth of itself. */
const ROWS = [
  ['a new image for a DeploymentGrid on 5,000 sites', newImageOnSites, 5000],
  ['the same for a YurtAppSet', (sites) => newImageOnSites(sites, 'YurtAppSet'), 5000],
  ['the same for an EdgeApplication', (sites) => newImageOnSites(sites, 'EdgeApplication'), 5000],
  ['3,000 ports on 100 nodes', portRange, 3000],
  ['500 rivals on 5,000 nodes', rivals, 500],
  ['a ClusterRole beside 1,000 agents and 5,000 roles', unrelatedRole, 1000],
  ['a runk config of 1 MB', largeRunkConfig, 1_000_000, 100_000],
];

function cpuOfReview({ state, body, allowed }, steps?: number) {
  const reviewer = new Reviewer(defaultConfig, stateOf(state, defaultConfig.trim), steps);
  const text = JSON.stringify({ ...body, request: { ...body.request, dryRun: true } });
  return async () => {
    const start = process.cpuUsage();
    const review = JSON.parse(text);
    const verdict = reviewer.review(review.request, new Date());
    JSON.stringify(answer(review, verdict));
    const { user, system } = process.cpuUsage(start);
    if (verdict.allowed !== allowed || verdict.errors.length > 0 || verdict.isIncomplete)
      throw new Error(`wrong verdict: ${JSON.stringify(verdict).slice(0, 500)}`);
    return (user + system) / 1000;
  };
}

function manyRivalsInFiles(count) {
  const cwd = scratch({
    'state.yaml': JSON.stringify({
      apiVersion: 'v1',
      kind: 'List',
      items: times(count * 5, (index) => node(`n${index}`)),
    }),
    'all.yaml': yaml(waitingFor80(count)),
  });
  return () => elapsedMs(() => must(process.execPath, [CLI, 'test', 'all.yaml', '--state', 'state.yaml'], { cwd }));
}

export async function benchWorstCase() {
  const server = await bareFastify();
  const plain = reviews('plain', 1);
  const { bare } = await interleave(3, { bare: () => cpuPerReview(server, plain, 5000) });
  await server.stop();
  for (const [what, make, size, smaller = size] of ROWS) {
    // Ten times Kubernetes' largest fleet can pass the budget, which would hide how the work grows.
    const large = cpuOfReview(make(smaller * 10), smaller === size ? Infinity : undefined);
    const cpu = await interleave(7, { small: cpuOfReview(make(smaller)), large });
    ratio(`CPU for ${what}, against bare Fastify`, smaller === size ? cpu.small : cpu.large, bare, 1000);
    ratio(
      smaller === size ? 'Ten times that size, against it' : 'That, against a tenth of the size',
      cpu.large,
      cpu.small,
      12,
    );
  }
  const time = await interleave(5, { small: manyRivalsInFiles(100), large: manyRivalsInFiles(1000) });
  ratio('`policies test` on 1,000 rivals and 5,000 nodes, against 100 and 500', time.large, time.small, 12);
}
