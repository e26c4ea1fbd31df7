# Cuts the pods off from the network, if the cluster's network plugin enforces policies.
# kubectl exec goes through the kubelet, and still works.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: reins-no-network
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/managed-by: reins
  policyTypes: [Ingress, Egress]
