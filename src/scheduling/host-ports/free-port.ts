import type { Claim } from '../../kube/claims.js';
import type { Cluster } from '../../state/cluster.js';
import { demandIndexesOf } from './competitors.js';

/** Ports that a node uses without any pod claiming them: sshd, DNS, the control plane, node agents and NodePorts. */
const RESERVED: readonly (readonly [number, number])[] = [
  [22, 22],
  [53, 53],
  [111, 111],
  [2379, 2381],
  [6443, 6443],
  [10248, 10270],
  [10350, 10350],
  [10550, 10550],
  [30000, 32767],
];

/** Whether any stored or incoming pod or workload claims a port such as `9100/TCP`. */
export function isClaimed(port: string, cluster: Cluster): boolean {
  return cluster.derive(demandIndexesOf).some(({ classes }) => classes.isClaimed(port));
}

/** The next port after the claim's that no known pod or workload claims on any node. */
export function freePortAfter(claim: Claim, own: readonly Claim[], cluster: Cluster): number | undefined {
  const taken = new Set(own.map(({ id }) => id));
  for (let step = 0; step < 65535; step++) {
    const next = claim.port + step + 1;
    const port = next > 65535 ? 1024 + ((next - 65536) % 64512) : next;
    const id = `${port}/${claim.protocol}`;
    if (!taken.has(id) && !isClaimed(id, cluster) && !RESERVED.some(([from, to]) => from <= port && port <= to))
      return port;
  }
  return undefined;
}
