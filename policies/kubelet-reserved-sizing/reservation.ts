/** The rules that hold for system-reserved and kube-reserved alike. */
import type { Finding } from '../../src/engine/policy.js';
import { parseUnits } from '../../src/kube/quantity.js';
import {
  HIDDEN,
  identify,
  type NodeSettings,
  type Origin,
  type Setting,
} from '../../src/subjects/node-settings/index.js';
import { plural } from '../../src/text/words.js';
import { exits, MOST_FINDINGS, quoted, shown } from './wording.js';

export const RESERVATIONS = [
  { entry: 'system-reserved', field: 'systemReserved', floorOption: 'minSystemMemory', slice: '/system.slice' },
  { entry: 'kube-reserved', field: 'kubeReserved', floorOption: 'minKubeMemory', slice: '/kube.slice' },
] as const;

type Reservation = (typeof RESERVATIONS)[number];

const RESOURCES = ['cpu', 'memory', 'ephemeral-storage', 'pid'];

/** The entry that enforces the reservation, in either form. */
function enforcementOf(node: NodeSettings, { entry }: Reservation): { entry: string; origin: Origin } | undefined {
  return [entry, `${entry}-compressible`].flatMap((each) => {
    const listed = node.enforceNodeAllocatable.entries.get(each);
    return listed ? { entry: each, origin: listed.origin } : [];
  })[0];
}

function amountProblem(field: string, resource: string, { text, unquoted }: Setting): [string, string] | undefined {
  if (resource === HIDDEN) return undefined;
  if (!RESOURCES.includes(resource)) {
    return [`${field} cannot reserve ${quoted(resource)}`, 'reserve only cpu, memory, ephemeral-storage and pid'];
  }
  if (text === undefined) return undefined;
  const name = `${field}.${resource}`;
  if (unquoted) return [`${name} is the unquoted ${shown(text)} where a string is needed`, `write ${quoted(text)}`];
  const units = parseUnits(text);
  if (units !== undefined) return units < 0n ? [`${name} is negative (${shown(text)})`, 'remove the sign'] : undefined;
  const [, number, unit] = /^([\d.]{1,20}) ?([KMGT])i?B?$/i.exec(text) ?? [];
  const fix = unit ? `write ${number ?? ''}${unit.toUpperCase()}i` : 'write a quantity, such as 500m or 2Gi';
  return [`${name} is ${quoted(text)}, which is not a quantity`, fix];
}

/** parseResourceList reads every amount, enforced or not. */
export function amounts(node: NodeSettings, { field }: Reservation): Finding[] {
  const findings: Finding[] = [];
  for (const [resource, amount] of node[field].entries) {
    const [cause, fix = ''] = amountProblem(field, resource, amount) ?? [];
    if (cause === undefined) continue;
    findings.push({ ...identify(node, `invalid/${field}.${resource}`, amount.origin), ...exits(cause, true), fix });
    if (findings.length === MOST_FINDINGS) break;
  }
  return findings;
}

function describeMemory({ text = '', suppliedBy }: Setting, bytes: bigint): string {
  if (suppliedBy) return `the ${suppliedBy} default of ${text}`;
  return text.endsWith('m') ? `${shown(text)} (${plural(Number(bytes), 'byte')}: m means thousandths)` : shown(text);
}

export function size(node: NodeSettings, reservation: Reservation, floor: string): Finding[] {
  const enforcement = enforcementOf(node, reservation);
  const { field } = reservation;
  const { entries, replacedAt } = node[field];
  if (!enforcement || entries.has(HIDDEN)) return [];
  const { entry, origin } = enforcement;
  const drop = `remove ${entry} from enforceNodeAllocatable`;
  const isCompressible = entry !== reservation.entry;
  const isWhole = !node.fragment || replacedAt !== undefined;
  const setIt = `${drop}, or set ${field}.${isCompressible ? 'cpu' : `memory to at least ${floor}`}`;
  if (entries.size === 0) {
    const cause = `${entry} is enforced but ${field} reserves nothing`;
    return [{ ...identify(node, `no-reservation/${field}`, origin), ...exits(cause, isWhole), fix: setIt }];
  }
  if (isCompressible) return [];

  const memory = entries.get('memory');
  const bytes = memory ? parseUnits(memory.text ?? '') : 0n;
  const shortfall = (parseUnits(floor) ?? 0n) - (bytes ?? 0n);
  if (bytes === undefined || bytes < 0n || memory?.unquoted) return [];
  const isWritten = memory !== undefined && !memory.suppliedBy;
  const where = isWritten ? memory.origin : origin;
  const isCertain = isWritten || isWhole;
  const unless = isCertain ? '' : ' unless a file not seen here sets it';
  if (!memory || bytes === 0n) {
    const message = `${entry} is enforced with ${memory ? 'a memory of 0' : 'no memory'}, so none is reserved${unless}`;
    return [{ ...identify(node, `no-memory/${field}`, where), severity: 'warn', message, fix: setIt }];
  }
  if (shortfall <= 0n) return [];
  const capped = shown(node[`${field}Cgroup`]?.text ?? '') || 'its cgroup';
  return [
    {
      ...identify(node, `under-floor/${field}`, where),
      severity: isCertain ? 'deny' : 'warn',
      magnitude: Number(shortfall),
      message: `enforcing ${entry} caps all of ${capped} at ${describeMemory(memory, bytes)}${unless}, under the ${floor} floor; the kernel kills daemons at the cap`,
      fix: `${drop} or use ${entry}-compressible (1.32+); else reserve at least ${floor}`,
    },
  ];
}

export function cgroup(node: NodeSettings, reservation: Reservation): Finding[] {
  const enforcement = enforcementOf(node, reservation);
  if (!enforcement) return [];
  const { entry, origin } = enforcement;
  const field = `${reservation.field}Cgroup` as const;
  const name = node[field];
  if (!name || name.text === '') {
    return [
      {
        ...identify(node, `no-cgroup/${field}`, name?.origin ?? origin),
        ...exits(`${entry} is enforced but ${field} names no cgroup`, name !== undefined || !node.fragment),
        fix: `remove ${entry} from enforceNodeAllocatable, or set ${field}, such as ${reservation.slice}`,
      },
    ];
  }
  if (!name.text || !/\.service\/?$/.test(name.text)) return [];
  const kubelets = node.kubelets();
  if (!kubelets.some(({ driver }) => (driver ? driver.text === 'systemd' : true))) return [];
  const isCertain = kubelets.every(({ driver, isDriverAssumed }) => driver?.text === 'systemd' && !isDriverAssumed);
  const misread = `${shown(name.text.replace(/\/$/, ''))}.slice`;
  return [
    {
      ...identify(node, `service-cgroup/${field}`, name.origin),
      ...exits(`the systemd driver reads ${field} as ${misread}, which does not exist`, isCertain),
      fix: `name a slice, such as ${reservation.slice}, and run the daemons in it`,
    },
  ];
}

export function reservedCpus(node: NodeSettings): Finding[] {
  const cpus = node.reservedSystemCPUs;
  if (!cpus?.text) return [];
  const list = shown(cpus.text);
  return RESERVATIONS.flatMap((reservation) => {
    const field = `${reservation.field}Cgroup` as const;
    const name = node[field];
    if (!name?.text) return [];
    const named = `${field} ${shown(name.text)}${name.suppliedBy ? ` (set by ${name.suppliedBy})` : ''}`;
    return {
      ...identify(node, `reserved-cpus/${field}`, cpus.origin),
      ...exits(`reservedSystemCPUs ${list} cannot be combined with ${named}`, true),
      fix: `${name.suppliedBy ? `set ${field} to ""` : `remove ${field}`}, or remove reservedSystemCPUs`,
    };
  });
}
