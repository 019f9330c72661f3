port: 8080
rules:
  - name: readers
    text: |
      permit (principal, action, resource)
      when { principal.level > ${least} };
