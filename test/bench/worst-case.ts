/** Reviews that are ordinary but large. */
import path from 'node:path';
import { build } from 'esbuild';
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
import { must, ROOT, scratch } from '../support/process.js';
import { reviews } from './fleet.js';
import { cpuPerReview, elapsedMs, interleave } from './measure.js';
import { bareFastify } from './servers.js';
import { ratio } from './table.js';

/**
 * Each with its size in the table. A ConfigMap cannot pass 1 MiB, so that row is compared with a tenth of itself. It comes
 * first because it takes milliseconds, and would otherwise be charged for collecting the tenfold fleets.
 */
const ROWS = [
  ['a runk config of 1 MB', largeRunkConfig, 1_000_000, 100_000],
  ['a new image for a DeploymentGrid on 5,000 sites', newImageOnSites, 5000],
  ['the same for a YurtAppSet', (sites) => newImageOnSites(sites, 'YurtAppSet'), 5000],
  ['the same for an EdgeApplication', (sites) => newImageOnSites(sites, 'EdgeApplication'), 5000],
  ['3,000 ports on 100 nodes', portRange, 3000],
  ['500 rivals on 5,000 nodes', rivals, 500],
  ['a ClusterRole beside 1,000 agents and 5,000 roles', unrelatedRole, 1000],
];

// tsx gives each closure a name as it is made, which the product's build does not, and which can triple a review's cost.
const bundle = path.join(ROOT, 'node_modules/.cache/landfall/cpu-of-review.mjs');
const entryPoints = [path.join(ROOT, 'test/bench/cpu-of-review.ts')];
await build({ entryPoints, outfile: bundle, bundle: true, packages: 'external', platform: 'node', format: 'esm' });
const { cpuOfReview } = await import(bundle);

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

/** This comes before any tenfold fleet is built, or a review would be charged for collecting that fleet's heap. */
async function againstBareFastify() {
  const server = await bareFastify();
  const plain = reviews('plain', 1);
  for (const [what, make, size] of ROWS) {
    const cpu = await interleave(15, { bare: () => cpuPerReview(server, plain, 2500), ours: cpuOfReview(make(size)) });
    ratio(`CPU for ${what}, against bare Fastify`, cpu.ours, cpu.bare, 1000);
  }
  await server.stop();
}

async function atTenTimesTheSize() {
  for (const [what, make, size, smaller = size] of ROWS) {
    // Ten times Kubernetes' largest fleet can pass the budget, which would hide how the work grows.
    const large = cpuOfReview(make(smaller * 10), smaller === size ? Infinity : undefined);
    const cpu = await interleave(7, { small: cpuOfReview(make(smaller)), large });
    ratio(
      `${smaller === size ? 'Ten times the size' : 'Against a tenth of the size'}: ${what}`,
      cpu.large,
      cpu.small,
      12,
    );
  }
  const time = await interleave(5, { small: manyRivalsInFiles(100), large: manyRivalsInFiles(1000) });
  ratio('`policies test` on 1,000 rivals and 5,000 nodes, against 100 and 500', time.large, time.small, 12);
}

export async function benchWorstCase() {
  await againstBareFastify();
  await atTenTimesTheSize();
}
