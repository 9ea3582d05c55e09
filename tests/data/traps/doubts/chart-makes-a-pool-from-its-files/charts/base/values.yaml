burst: 'on'
