/** Puts config files, patches, drop-ins, kubeadm documents and services together into nodes. */
import { posix } from 'node:path';
import { k3sLaunchers } from './carriers/k3s.js';
import { kubeadmDriver } from './carriers/kubeadm.js';
import { flagsLayer, lastValue, type Flag } from './formats/flags.js';
import type { Origin } from './origin.js';
import { FolderIndex } from '../../text/folder-index.js';
import { byFolder, byName, pair, type Group } from './pairing.js';
import { withRole, type Part } from './parts.js';
import { KUBELET_DRIVER, type DefaultDriver, type Plan } from './plan.js';
import { launcherOf, services } from './service.js';

function flagsOf(parts: Group<Part>): Flag[] {
  // kubeadm's flags come before KUBELET_EXTRA_ARGS.
  return [...withRole(parts, 'registration'), ...withRole(parts, 'launcher')].flatMap(({ flags }) => flags);
}

/** Whether the kubelet may be started with this flag. */
function mayPass(parts: Group<Part>, name: 'config' | 'config-dir'): boolean {
  const extent = withRole(parts, 'launcher')[0]?.extent ?? 'partial';
  // k3s has a drop-in folder of its own.
  if (extent === 'partial' || (extent === 'k3s' && name === 'config-dir')) return true;
  return lastValue(flagsOf(parts), name) !== undefined;
}

/** The file name in `--config`. Its folder is the node's, and says nothing about a repository's layout. */
export function configName(parts: Group<Part>): string {
  return posix.basename(lastValue(flagsOf(parts), 'config') ?? '');
}

/** One node, from parts that are known to belong together. */
export function hostPlan(parts: Group<Part>, origin: Origin): Plan {
  const [config] = withRole(parts, 'config');
  const [launcher] = withRole(parts, 'launcher');
  const dropIns = withRole(parts, 'drop-in');
  const flags = flagsOf(parts);
  const files = [...(config ? [config] : []), ...byName(withRole(parts, 'patch')), ...byName(dropIns)];
  const lacksConfig = config
    ? config.stored?.isFragment === true
    : launcher?.extent !== 'whole' || mayPass(parts, 'config');
  const fragment = lacksConfig || (dropIns.length === 0 && lastValue(flags, 'config-dir') !== undefined);
  return {
    origin,
    scope: config?.stored?.key,
    layers: [...[...files, ...withRole(parts, 'registration')].map(({ layer }) => layer), flagsLayer(flags)],
    fragment,
    defaultDriver: defaultDriverOf(parts, fragment),
    version: withRole(parts, 'cluster')[0]?.version,
    environment: launcher?.environment,
  };
}

function defaultDriverOf(parts: Group<Part>, fragment: boolean): DefaultDriver | undefined {
  const [config] = withRole(parts, 'config');
  if (withRole(parts, 'launcher')[0]?.extent === 'k3s') return undefined;
  const kubeadm = withRole(parts, 'cluster', 'registration');
  const stored = config?.stored?.kubeadm;
  if (kubeadm.length === 0 && !stored) return fragment ? undefined : KUBELET_DRIVER;
  // A joining node downloads the cluster's config, and --config may name a file that kubeadm did not write.
  const startsCluster = kubeadm.some((part) => part.role === 'cluster' || part.phase === 'init');
  const namesConfig = withRole(parts, 'registration').some(({ flags }) => lastValue(flags, 'config') !== undefined);
  if (!config && (!startsCluster || namesConfig)) return undefined;
  const isDated = kubeadm.some((part) => part.role === 'cluster' && part.version);
  return kubeadmDriver(!isDated && [...kubeadm, stored].some((each) => each?.isRecent));
}

/** The nodes that the files on disk describe. */
export function hostPlans(parts: readonly Part[]): Plan[] {
  const each = (items: readonly Part[]): Group<Part>[] => items.map((item) => [item]);
  const configs = each(withRole(parts, 'config'));
  const launchers = [
    ...services(withRole(parts, 'unit', 'unit-drop-in', 'environment')).flatMap(launcherOf),
    ...k3sLaunchers(withRole(parts, 'k3s')),
  ];
  const registered = pair(configs, each(withRole(parts, 'registration')));
  const patched = pair(registered, byFolder(withRole(parts, 'patch')));
  const nameOf = ([first]: Group<Part>): string => posix.basename(first?.file ?? '');
  const names = new Set(configs.map(nameOf));
  const launched = pair(patched, each(launchers), (group, launcher) => {
    // A name that no config has was probably given on the way to the node.
    const name = configName(launcher);
    return mayPass(launcher, 'config') && (!names.has(name) || name === nameOf(group));
  });
  const groups = pair(launched, byFolder(withRole(parts, 'drop-in')), (group) => mayPass(group, 'config-dir'));

  // A ClusterConfiguration is about every node near it, so nodes choose it and not the other way round.
  const clusters = withRole(parts, 'cluster');
  const index = new FolderIndex(clusters);
  const unchosen = new Set<Part>(clusters);
  const nodes = groups.map((group) => {
    const near = index.nearest(group[0]?.file ?? '');
    // Whichever of them it is, kubeadm sets the node up.
    if (near.length > 1) return [...group, ...near.map((cluster) => ({ ...cluster, version: undefined }))];
    for (const cluster of near) unchosen.delete(cluster);
    return [...group, ...near];
  });

  return [...nodes, ...each([...unchosen])].flatMap((group) => {
    const [first] = group;
    if (!first || !('origin' in first)) return [];
    const plan = hostPlan(group, first.origin);
    // One of the configs that could not be paired with this node may well set its driver.
    return first.role !== 'config' && plan.fragment && configs.length > 0
      ? { ...plan, defaultDriver: undefined }
      : plan;
  });
}
