/** `npm run demo`: applies the examples to a real API server that has landfall registered. */
import { readdirSync } from 'node:fs';
import path from 'node:path';
import { startControlPlane } from '../test/support/control-plane.js';
import { install } from '../test/support/landfall.js';
import { ROOT } from '../test/support/process.js';

console.log('Starting etcd, kube-apiserver and landfall on 127.0.0.1...');
const cluster = await startControlPlane();
await cluster.kubectl(['create', '-f', 'examples/cluster.yaml']);
const server = await install(cluster);

for (const folder of ['broken', 'mended']) {
  for (const name of readdirSync(path.join(ROOT, 'examples', folder)).sort()) {
    const args = ['apply', '-f', `examples/${folder}/${name}`];
    const { stdout, stderr } = await cluster.kubectl(args);
    console.log(`\n$ kubectl ${args.join(' ')}\n${(stderr + stdout).trimEnd()}`);
  }
}

await server.stop();
await cluster.stop();
